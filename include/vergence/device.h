#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vergence {

/// Where work runs and where memory lives.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }
  constexpr bool is_cuda() const { return kind == Kind::cuda; }
  friend constexpr bool operator==(Device, Device) = default;
};

/// "cpu" or "cuda:N".
std::string to_string(Device device);

/// Reads "cpu", "cuda" or "cuda:N".
Device parse_device(std::string_view text);

struct GpuInfo {
  Device device;
  std::string name;
  int compute_capability = 0;  ///< 90 for 9.0
  std::int64_t memory_bytes = 0;
};

struct GpuList {
  std::vector<GpuInfo> gpus;
  std::string why_none;               ///< The reason, when `gpus` is empty.
  bool present_but_unusable = false;  ///< There is a driver, but this build cannot work with it.
};

/// The GPUs that this build can use. Starts the CUDA runtime, and never throws for lack of a GPU.
GpuList list_gpus();

/// The instruction set that CPU work runs on, such as "AVX2" or "NEON".
std::string simd_target();

/// The library's version, such as "0.1.0".
std::string_view version();

}  // namespace vergence
