#pragma once

#include <array>

#include "stereo/workspace.h"

namespace vergence::stereo_stages {

/// A bound on a pair's disparities, with room to spare, from a match of small copies. It looks no farther
/// than half the width past `min_disparity`, or past 0 if that is greater. Where nothing matches it allows a
/// quarter of the width. It synchronises.
int estimate_max_disparity(Context& context, const std::array<Picture, 2>& pictures, int min_disparity);

}  // namespace vergence::stereo_stages
