// What follows from the cameras alone. It is worked out in doubles, and only relative poses become floats.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "mvs/stages.h"
#include "vergence/mvs.h"

namespace vergence::multiview {

/// Throws unless the focal lengths are positive, all is finite and the rotation is one. `name` starts the
/// message.
void check_camera(const Camera& camera, std::string_view name);

/// `camera` for its image resampled from one size to another.
Camera resampled(const Camera& camera, const Shape& from, const Shape& to);
Camera at_level(const Camera& camera, int level);
Pinhole pinhole_of(const Intrinsics& k);

/// From the frame of `from` to that of `to`.
Pose relative_pose(const Pose& from, const Pose& to);

/// The geometry of a link, without its planes.
SourceLink link_between(const Camera& reference, const Camera& source);

/// How many levels coarser `source` must be to show what lies `depth` ahead of `reference` at the same scale.
int level_difference(const Camera& reference, const Camera& source, double depth);

/// The distance between two cameras' centres.
double baseline(const Pose& a, const Pose& b);

/// The other cameras that may see what `cameras[view]` does, most promising first, and at most `most`.
std::vector<int> likely_neighbours(std::span<const Camera> cameras, int view, int most);

/// From where the nearest source loses sight of the reference's view, to where the farthest has no parallax.
DepthRange measurable_range(std::span<const Camera> cameras, int view, const Shape& size,
                            std::span<const int> sources);

}  // namespace vergence::multiview
