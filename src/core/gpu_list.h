#pragma once

#include <optional>
#include <string>

#include "vergence/device.h"

namespace vergence {

/// Why this build cannot run on a GPU, or nothing if it can. Quicker than `list_gpus`.
std::optional<std::string> why_unusable(Device gpu);

/// Whether the code that the thread's current GPU runs can await earlier work, as an early launch needs.
bool current_gpu_can_launch_early();

}  // namespace vergence
