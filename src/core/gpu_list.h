#pragma once

#include <optional>
#include <string>

#include "vergence/device.h"

namespace vergence {

/// Why this build cannot run on a GPU, or nothing if it can. Quicker than `list_gpus`.
std::optional<std::string> why_unusable(Device gpu);

}  // namespace vergence
