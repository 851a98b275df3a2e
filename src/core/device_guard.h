#pragma once

#include "core/cuda_check.h"
#include "vergence/context.h"

namespace vergence {

/// Makes a GPU the thread's current one for a scope. Every function that launches kernels holds one.
class DeviceGuard {
 public:
  explicit DeviceGuard(Device device) : wanted_(device.index) {
    cuda_check(cudaGetDevice(&previous_), "finding the current GPU");
    if (previous_ != wanted_) cuda_check(cudaSetDevice(wanted_), "selecting a GPU");
  }
  explicit DeviceGuard(const Context& context) : DeviceGuard(context.device()) {}
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;
  ~DeviceGuard() {
    if (previous_ != wanted_) cuda_succeeded(cudaSetDevice(previous_));
  }

 private:
  int wanted_;
  int previous_ = 0;
};

}  // namespace vergence
