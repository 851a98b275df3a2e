#include <fmt/core.h>

#include "core/cuda_check.h"
#include "vergence/error.h"

namespace vergence {

void throw_cuda_error(cudaError_t status, std::string_view what) {
  cudaGetLastError();  // It is reported here, and not again by the next launch.
  const std::string message =
      fmt::format("{} failed: {} ({})", what, cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

}  // namespace vergence
