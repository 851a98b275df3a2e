#pragma once

#include "vergence/context.h"

namespace vergence {

/// Calls `work` with the `Backend` of the context's device. A build without CUDA never names the GPU's.
template <template <Device::Kind> class Backend, class Work>
auto with_backend([[maybe_unused]] const Context& context, const Work& work) {
#if VERGENCE_WITH_CUDA
  if (context.device().is_cuda()) return work(Backend<Device::Kind::cuda>());
#endif
  return work(Backend<Device::Kind::cpu>());
}

}  // namespace vergence
