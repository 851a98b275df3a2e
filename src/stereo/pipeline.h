#pragma once

#include <array>
#include <cstdint>

#include "stereo/workspace.h"
#include "vergence/stereo.h"

namespace vergence::stereo_stages {

/// Runs or queues every stage, for the left and the right picture.
StereoResult match_pair(Context& context, const std::array<Picture, 2>& pictures, const Job& job,
                        Memory memory = Memory::result);

/// The memory that `match_pair` takes, its result included.
std::int64_t bytes_to_match(const Context& context, const Job& job);

}  // namespace vergence::stereo_stages
