// Turns CUDA statuses into exceptions.
#pragma once

#include <cuda_runtime_api.h>

#include <string_view>

namespace vergence {

[[noreturn]] void throw_cuda_error(cudaError_t status, std::string_view what);

/// Throws DeviceError, or OutOfMemory, as "<what> failed: <reason>".
inline void cuda_check(cudaError_t status, std::string_view what) {
  if (status != cudaSuccess) throw_cuda_error(status, what);
}

/// Follows every kernel launch.
inline void check_launch(std::string_view kernel) { cuda_check(cudaGetLastError(), kernel); }

/// For destructors and expected failures: also keeps a failure from being blamed on the next launch.
inline bool cuda_succeeded(cudaError_t status) noexcept {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

/// Reads the answer to a query of a stream or an event.
inline bool is_pending(cudaError_t status) {
  if (status != cudaErrorNotReady) cuda_check(status, "work on the GPU");
  return !cuda_succeeded(status);
}

}  // namespace vergence
