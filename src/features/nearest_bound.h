// Why a product of rounded descriptors may rule rows out.
//
// Rows are moved by a common centre and scaled by a power of two. Then b is the nearer to a, the greater
//   a.b - |b|^2 / 2  =  (|a|^2 - |a - b|^2) / 2.
// A device multiplies rounded copies a' and b', and takes as the score
//   a'.b' + slack weight(a) weight(b) + bias(b),
// which is never below that. A row's weight is at least its norm, and at least its distance from its copy
// divided by `rounding`, so a.b - a'.b' = (a - a').b + a'.(b - b') is at most rounding (2 + rounding) times
// both weights. A row whose score is below `least_score` is therefore farther than two rows already measured.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/plane.h"

namespace vergence::features::matching {

/// The bias of rows that only fill a tile. It is finite, so that its low bits can be replaced.
inline constexpr float padding_bias = -0x1p100F;

/// The share of a score that a device may lose after the product.
inline constexpr float score_loss = 0x1p-16F;

/// The power of two that brings every value below 2^14, from the bits of the greatest magnitude.
VG_INLINE float scale_for(std::uint32_t peak_bits) {
  return std::ldexp(1.0F, std::min(140 - static_cast<int>(peak_bits >> 23), 126));
}

/// The value nearest to zero in the range of a sample of a column. It removes a common offset, which would
/// swamp the differences, and unlike a mean it does not give small rows the size of large ones.
VG_INLINE float centre_of(const Plane<const float>& table, int rows, int column) {
  constexpr int samples = 16;
  float least = table.row(0)[column];
  float greatest = least;
  for (int i = 1; i < samples; ++i) {
    const float value = table.row(i * rows / samples)[column];
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return std::min(std::max(0.0F, least), greatest);
}

struct ScoreBound {
  /// Summing `length` terms loses this share of their magnitudes at most. A tensor core truncates each term
  /// to 2^-23 of the greatest, and four times that also covers the norms, the centring and the last steps.
  VG_HOST_DEVICE float summing() const { return static_cast<float>(length + 16) * 0x1p-21F; }
  VG_HOST_DEVICE float slack() const { return rounding * (2 + rounding) + summing(); }

  /// From the squares of the norm and of the distance to the copy. The floor covers their underflow.
  VG_INLINE float weight(float squared_norm, float squared_residual) const {
    return std::sqrt(std::max(std::max(squared_norm, squared_residual / (rounding * rounding)), 0x1p-60F));
  }
  VG_INLINE float bias(float squared_norm) const { return (summing() - 1) * squared_norm / 2; }

  /// The least score of any row that is as near as `squared`, which may be infinite, to a row that lies
  /// `from_centre` from the centre. Both come from `squared_distance`. No padding reaches it.
  VG_INLINE float least_score(double from_centre, double squared, float scale) const {
    const double doubt = summing() * 0x1p-29;  // The same share, in double precision.
    const auto score =
        static_cast<float>((from_centre * (1 - doubt) - squared * (1 + doubt)) * scale * scale / 2);
    return std::max(score - std::abs(score) * score_loss, padding_bias / 2);
  }

  int length;
  float rounding;
};

}  // namespace vergence::features::matching
