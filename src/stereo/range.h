// Estimates the range of a pair's disparities, from matches of small copies.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "stereo/workspace.h"

namespace vergence::stereo_stages {

/// About the disparity of the nearest surface, if any matches. It looks up to half the width past
/// `min_disparity`, or past 0 if that is greater. It synchronises.
std::optional<int> find_nearest_surface(Context& context, const std::array<Picture, 2>& pictures,
                                        int min_disparity);

/// The memory that `find_nearest_surface` takes.
std::int64_t bytes_to_find_nearest(const Context& context, int width, int height, int min_disparity);

/// The `max_disparity` that holds that surface, with room to spare.
int limit_beyond(int nearest, int width);

}  // namespace vergence::stereo_stages
