// From Hopper on, a kernel can start while the one before it runs, and wait only when it needs its results.
// That hides a launch and a kernel's set-up, a few microseconds in all.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/cuda_check.h"
#include "core/multiprocessors.h"
#include "core/portable.h"

namespace vergence::gpu {

/// Lets the next kernel start, if it was launched early.
VG_INLINE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// A kernel that was launched early calls this before it touches global memory.
VG_INLINE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

template <class... Parameters>
void launch_early(const Context& context, std::string_view name, void (*kernel)(Parameters...),
                  std::int64_t blocks, int threads, const std::type_identity_t<Parameters>&... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{dim3(blocks),     dim3(threads), 0,
                                  context.stream(), &early,        can_launch_early(context) ? 1U : 0U};
  cuda_check(cudaLaunchKernelEx(&launch, kernel, arguments...), name);
}

}  // namespace vergence::gpu
