#pragma once

#include <memory>

#include "core/cuda_check.h"

namespace vergence {

struct DestroyCudaEvent {
  void operator()(cudaEvent_t event) const noexcept { cuda_succeeded(cudaEventDestroy(event)); }
};
using CudaEvent = std::unique_ptr<CUevent_st, DestroyCudaEvent>;

/// An event on the current GPU.
inline CudaEvent make_cuda_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  cuda_check(cudaEventCreateWithFlags(&event, flags), "creating an event");
  return CudaEvent(event);
}

}  // namespace vergence
