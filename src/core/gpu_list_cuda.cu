// Compiled by nvcc only because it alone knows which architectures the build holds.
#include <algorithm>

#include "core/cuda_check.h"
#include "core/gpu_list.h"

namespace vergence {
namespace {

constexpr int oldest_compute_capability = std::min({__CUDA_ARCH_LIST__}) / 10;

std::string dotted(int major, int minor) { return std::to_string(major) + "." + std::to_string(minor); }
std::string cuda_version_text(int version) { return dotted(version / 1000, version % 1000 / 10); }

struct Census {
  int count = 0;
  std::string why_none{};
  bool driver_failed = false;
};

Census count_gpus() {
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  // A forked child inherits the count, and fails only when it asks the driver.
  if (int major = 0; status == cudaSuccess && count > 0) {
    status = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0);
  }
  if (cuda_succeeded(status) && count > 0) return {.count = count};
  int driver = 0;
  if (!cuda_succeeded(cudaDriverGetVersion(&driver)) || driver == 0 || status == cudaErrorStubLibrary) {
    return {.why_none = "no NVIDIA driver is installed"};
  }
  if (status == cudaSuccess || status == cudaErrorNoDevice) return {.why_none = "no NVIDIA GPU is visible"};
  if (status == cudaErrorInsufficientDriver) {
    return {.why_none = "the NVIDIA driver supports CUDA " + cuda_version_text(driver) +
                        ", but this build needs " + cuda_version_text(CUDART_VERSION / 1000 * 1000),
            .driver_failed = true};
  }
  const char* hint = status == cudaErrorInitializationError
                         ? "; if this process was forked from one that had started CUDA, spawn it instead"
                         : "";
  return {.why_none = std::string("CUDA did not start: ") + cudaGetErrorString(status) + hint,
          .driver_failed = true};
}

int compute_capability(Device gpu) {
  int major = 0;
  int minor = 0;
  cuda_check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, gpu.index), "querying a GPU");
  cuda_check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, gpu.index), "querying a GPU");
  return major * 10 + minor;
}

__global__ void probe() {}

}  // namespace

bool current_gpu_can_launch_early() {
  constexpr int first_driver_to_capture_it = 12030;
  int driver = 0;
  cudaFuncAttributes code{};
  return cuda_succeeded(cudaDriverGetVersion(&driver)) && driver >= first_driver_to_capture_it &&
         cuda_succeeded(cudaFuncGetAttributes(&code, probe)) && code.ptxVersion >= 90;
}

std::optional<std::string> why_unusable(Device gpu) {
  const Census census = count_gpus();
  if (census.count == 0) return census.why_none;
  if (gpu.index < 0 || gpu.index >= census.count) {
    return census.count == 1 ? "the only GPU is cuda:0"
                             : "the GPUs are cuda:0 to cuda:" + std::to_string(census.count - 1);
  }
  const int capability = compute_capability(gpu);
  if (capability < oldest_compute_capability) {
    return "the GPU has compute capability " + dotted(capability / 10, capability % 10) +
           ", but this build needs " +
           dotted(oldest_compute_capability / 10, oldest_compute_capability % 10) + " or later";
  }
  return std::nullopt;
}

GpuList list_gpus() {
  const Census census = count_gpus();
  GpuList list{.gpus = {}, .why_none = census.why_none, .present_but_unusable = census.driver_failed};
  std::string last_reason;
  for (int index = 0; index < census.count; ++index) {
    const Device gpu = Device::cuda(index);
    if (const auto reason = why_unusable(gpu)) {
      last_reason = *reason;
      continue;
    }
    cudaDeviceProp properties{};
    cuda_check(cudaGetDeviceProperties(&properties, index), "querying a GPU");
    list.gpus.push_back({gpu, properties.name, compute_capability(gpu),
                         static_cast<std::int64_t>(properties.totalGlobalMem)});
  }
  if (census.count > 0 && list.gpus.empty()) return {{}, last_reason, true};
  return list;
}

}  // namespace vergence
