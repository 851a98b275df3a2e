#include "vergence/device.h"

#include <fmt/core.h>
#include <hwy/highway.h>

#include <charconv>

#include "core/gpu_list.h"
#include "vergence/error.h"

namespace vergence {

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index) : "cpu";
}

Device parse_device(std::string_view text) {
  if (text == "cpu") return Device::cpu();
  if (text == "cuda") return Device::cuda();
  constexpr std::string_view prefix = "cuda:";
  if (text.starts_with(prefix)) {
    int index = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + prefix.size(), end, index);
    if (error == std::errc() && stop == end && index >= 0) return Device::cuda(index);
  }
  throw InvalidArgument(fmt::format("the device is \"{}\", but must be cpu, cuda or cuda:N", text));
}

#if !VERGENCE_WITH_CUDA
std::optional<std::string> why_unusable(Device /*gpu*/) { return list_gpus().why_none; }

GpuList list_gpus() { return {.gpus = {}, .why_none = "this build has no CUDA support"}; }
#endif

std::string simd_target() {
  // Highway lists the best target first, and dispatches to it.
  return hwy::TargetName(hwy::SupportedAndGeneratedTargets().front());
}

std::string_view version() { return VERGENCE_VERSION; }

}  // namespace vergence
