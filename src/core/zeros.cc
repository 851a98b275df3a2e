#include "core/zeros.h"

#include <cstring>

#if VERGENCE_WITH_CUDA
#include "core/device_guard.h"
#endif

namespace vergence {

Buffer allocate_zeros(Context& context, std::size_t bytes) {
  Buffer buffer = context.allocate(bytes);
  if (bytes == 0) return buffer;
#if VERGENCE_WITH_CUDA
  if (context.device().is_cuda()) {
    const DeviceGuard guard(context);
    cuda_check(cudaMemsetAsync(buffer.data(), 0, bytes, context.stream()), "clearing memory");
    return buffer;
  }
#endif
  std::memset(buffer.data(), 0, bytes);
  return buffer;
}

}  // namespace vergence
