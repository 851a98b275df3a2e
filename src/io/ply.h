// Clouds as COLMAP's meshers read them. The clouds are on the host.
#pragma once

#include <iosfwd>

#include "vergence/point_cloud.h"

namespace vergence::io {

/// Binary PLY with positions, normals and colours. The positions are floats unless `double_coordinates`.
void write_ply(std::ostream& stream, const PointCloud& cloud, bool double_coordinates);

/// The .vis file that goes with it: the indices of each point's views.
void write_visibility(std::ostream& stream, const PointCloud& cloud);

}  // namespace vergence::io
