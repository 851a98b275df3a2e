#pragma once

#include <cstdint>

#include "vergence/image.h"

namespace vergence {

/// Coloured, oriented points. Each image is tight, and the first four have a row for each point.
struct PointCloud {
  Image<double> positions;           ///< x, y and z in the world.
  Image<float> normals;              ///< Unit vectors that face the cameras.
  Image<std::uint8_t> colours;       ///< Red, green and blue.
  Image<std::int32_t> view_counts;   ///< How many views saw the point.
  Image<std::int32_t> view_indices;  ///< One column: the first point's views, then the second's, and so on.

  std::int64_t size() const { return positions.height(); }
};

}  // namespace vergence
