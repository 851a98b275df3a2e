#include "core/cuda_event.h"
#include "core/device_guard.h"
#include "core/relaxed_capture.h"
#include "core/stream_mark.h"

namespace vergence {

StreamMark::StreamMark(const Context& context) : device_(context.device()) {
  const DeviceGuard guard(device_);
  event_ = make_cuda_event(cudaEventDisableTiming);
}

void StreamMark::set(const Context& context) {
  const DeviceGuard guard(device_);
  cuda_check(cudaEventRecord(event_.get(), context.stream()), "marking the stream");
}

bool StreamMark::is_reached() const noexcept {
  const RelaxedCapture relaxed;
  const cudaError_t status = cudaEventQuery(event_.get());
  return cuda_succeeded(status) || status != cudaErrorNotReady;
}

void StreamMark::select_gpu() const noexcept { cuda_succeeded(cudaSetDevice(device_.index)); }

void StreamMark::hold_back(CUstream_st* stream) const {
  const DeviceGuard guard(device_);
  cuda_check(cudaStreamWaitEvent(stream, event_.get()), "ordering two streams");
}

}  // namespace vergence
