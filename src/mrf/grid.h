#pragma once

#include <cstdint>

#include "core/portable.h"

namespace vergence::mrf {

/// Costs and weights are multiplied by this. It is exact, and leaves room to add four messages of the
/// largest weight times the largest change of label.
inline constexpr float working_scale = 0x1p-26F;

/// Floats per pixel in a volume. Labels are handled in fours, and the spare ones are forbidden.
constexpr int padded_labels(int labels) { return (labels + 3) / 4 * 4; }

/// A problem as the solver holds it: tight, scaled, and with each pixel's least cost taken off.
struct Grid {
  float* costs = nullptr;
  float* right = nullptr;  ///< 0 in the last column.
  float* down = nullptr;   ///< 0 in the last row.
  int width = 0;
  int height = 0;
  int labels = 0;  ///< Padded.

  VG_HOST_DEVICE std::int64_t pixels() const { return std::int64_t{width} * height; }
  VG_HOST_DEVICE std::int64_t pixel(int x, int y) const { return std::int64_t{y} * width + x; }
};

}  // namespace vergence::mrf
