// Degrees to directions and back, by series, because the libraries' functions differ between devices.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/portable.h"

namespace vergence::features {

struct Direction {
  float x;
  float y;
};

VG_HOST_DEVICE inline Direction direction_at(float degrees) {
  const float quarters = (std::fabs(degrees) < 360 ? degrees : std::fmod(degrees, 360.0F)) / 90;
  const int nearest = static_cast<int>(quarters + 4.5F) - 4;
  const float a = (quarters - static_cast<float>(nearest)) * (std::numbers::pi_v<float> / 2);
  const float square = a * a;
  const float sine = a + a * square * (-1.0F / 6 + square * (1.0F / 120 - square * (1.0F / 5040)));
  const float cosine =
      1 + square * (-0.5F + square * (1.0F / 24 + square * (-1.0F / 720 + square * (1.0F / 40320))));
  const float sign = (nearest & 2) == 0 ? 1 : -1;
  return (nearest & 1) == 0 ? Direction{sign * cosine, sign * sine} : Direction{-sign * sine, sign * cosine};
}

/// From 0 to below 360, and 0 for no direction.
VG_HOST_DEVICE inline float degrees_of(const Direction& direction) {
  const float across = std::fabs(direction.x);
  const float down = std::fabs(direction.y);
  if (across + down == 0) return 0;
  const float tangent = std::min(across, down) / std::max(across, down);
  // The series is quick only for small angles, so the larger ones are measured from the diagonal.
  const bool is_large = tangent > std::numbers::sqrt2_v<float> - 1;
  const float t = is_large ? (tangent - 1) / (tangent + 1) : tangent;
  float series = 0;
  for (int power = 11; power > 0; power -= 2) series = 1 / static_cast<float>(power) - t * t * series;
  float degrees = t * series * (180 * std::numbers::inv_pi_v<float>)+(is_large ? 45.0F : 0.0F);
  if (down > across) degrees = 90 - degrees;
  if (direction.x < 0) degrees = 180 - degrees;
  if (direction.y < 0) degrees = 360 - degrees;
  return degrees < 360 ? degrees : 0;
}

}  // namespace vergence::features
