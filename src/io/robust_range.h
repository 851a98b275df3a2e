// The values that a preview shows as darkest and brightest.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <utility>
#include <vector>

namespace vergence::io {

/// The share of values at each end that is clipped, so that a few outliers do not flatten the picture.
inline constexpr double clipped_share = 0.01;

inline std::pair<double, double> robust_range(std::span<const float> values) {
  std::vector<float> finite;
  finite.reserve(values.size());
  std::ranges::copy_if(values, std::back_inserter(finite), [](float value) { return std::isfinite(value); });
  if (finite.empty()) return {0, 0};
  const auto ranked = [&](std::ptrdiff_t rank) {
    std::ranges::nth_element(finite, finite.begin() + rank);
    return finite.begin()[rank];
  };
  const auto clipped = static_cast<std::ptrdiff_t>(clipped_share * static_cast<double>(finite.size()));
  const float low = ranked(clipped);
  const float high = ranked(std::ssize(finite) - 1 - clipped);
  if (low < high) return {low, high};
  // A small object before a flat background is all that there is to see.
  const auto [least, greatest] = std::ranges::minmax(finite);
  return {least, greatest};
}

}  // namespace vergence::io
