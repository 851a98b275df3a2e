#pragma once

#include "core/cuda_check.h"

namespace vergence {

/// For a scope, lets this thread make calls that would otherwise break a capture in progress on any
/// thread, such as cudaMalloc. They run at once, and are not recorded.
class RelaxedCapture {
 public:
  RelaxedCapture() noexcept { exchange(); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { exchange(); }

 private:
  void exchange() noexcept { cuda_succeeded(cudaThreadExchangeStreamCaptureMode(&mode_)); }

  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace vergence
