// From a maximum of the responses to a candidate with a sub-sample position and its covariance.
#pragma once

#include <algorithm>
#include <cmath>

#include "features/surf_stages.h"

namespace vergence::surf_stages {

template <class Value>
struct Hessian {
  Value xx;
  Value yy;
  Value xy;
};

/// A sample of an octave.
struct Sample {
  int octave;
  int lobe;
  int x;
  int y;
};

/// The responses at a sample in the intervals below it, at it and above it.
struct Responses {
  const float* below;
  const float* middle;
  const float* above;
  int stride;
};

/// What turns the filters' sums into differences of mean grey levels.
VG_HOST_DEVICE inline float unit_of(const Detect& stage, int octave, int lobe) {
  const int pixels = lobe * stage.step << octave;
  return 1 / static_cast<float>(2 * pixels * pixels * stage.counts_per_level);
}

/// The variance with which noise of variance 1 tilts the response along an axis. The weights are the energies
/// of the three filters' slopes, and smoothing widens a lobe.
VG_HOST_DEVICE inline float tilt_variance(float lobe, float along, float across, float mixed) {
  constexpr float calibration = 0.175F;
  const float width = lobe + 1.5F;
  return calibration * (12 * along * along + 40 * across * across + 32 * mixed * mixed) /
         (width * width * width);
}

VG_HOST_DEVICE inline float noise_in_levels(const Detect& stage) {
  if (stage.noise == 0) return 2;
  return std::clamp(stage.noise * (stage.image == nullptr ? 1 : stage.image->levels_per_value), 1e-4F, 1e4F);
}

/// False if the maximum is too poorly placed, or is masked. `hessian` is in grey levels.
VG_HOST_DEVICE inline bool make_candidate(const Detect& stage, const Sample& sample,
                                          const Responses& responses, const Hessian<float>& hessian,
                                          Candidate& candidate) {
  constexpr float farthest_move = 1.5F;
  const auto at = [&](int x, int y) { return responses.middle[y * responses.stride + x]; };
  const float peak = at(0, 0);
  // Bends are positive at a maximum. They and the slopes are shares of the peak, which keeps them in range.
  const auto bend = [&](float one, float other) { return ((peak - one) + (peak - other)) / peak; };
  const auto slope = [&](float before, float after) { return (after - before) / (2 * peak); };
  const float bend_x = bend(at(-1, 0), at(1, 0));
  const float bend_y = bend(at(0, -1), at(0, 1));
  const float twist = (slope(at(1, 1), at(-1, 1)) + slope(at(-1, -1), at(1, -1))) / 2;
  const float determinant = bend_x * bend_y - twist * twist;
  if (determinant < 1e-12F) return false;
  const float inverse_xx = bend_y / determinant;
  const float inverse_yy = bend_x / determinant;
  const float inverse_xy = -twist / determinant;

  // One step of Newton's. Scale takes its own, because the intervals are too far apart to couple it.
  const float slope_x = slope(at(-1, 0), at(1, 0));
  const float slope_y = slope(at(0, -1), at(0, 1));
  const float slope_scale = slope(*responses.below, *responses.above);
  const float move_x = inverse_xx * slope_x + inverse_xy * slope_y;
  const float move_y = inverse_xy * slope_x + inverse_yy * slope_y;
  const float move_scale = slope_scale / bend(*responses.below, *responses.above);
  if (std::fabs(move_x) >= farthest_move || std::fabs(move_y) >= farthest_move) return false;

  const auto pixels = static_cast<float>(stage.step << sample.octave);
  const auto lobe = static_cast<float>(sample.lobe);
  const float size = 3 * (lobe + 2 * move_scale) * pixels;
  // Small keypoints are the first to be lost to blur and noise, so they must respond more to be kept.
  constexpr float least_sturdy_size = 18;
  const float sturdiness = std::min(size / least_sturdy_size, 1.0F);
  const float response = peak * sturdiness * sturdiness;
  if (response <= stage.threshold) return false;

  const float from_left = (static_cast<float>(sample.x) + move_x + 0.5F) * pixels;
  const float from_top = (static_cast<float>(sample.y) + move_y + 0.5F) * pixels;
  const auto column = static_cast<int>(from_left);
  const auto row = static_cast<int>(from_top);
  if (stage.mask.data != nullptr && stage.mask.row(row)[column] == 0) return false;

  // A larger sample averages its noise away just as fast as it spreads the error over more pixels.
  const float mixed = hessian.xy * stage.edge_weight * stage.edge_weight;
  const float tilt_x = tilt_variance(lobe, hessian.xx / peak, hessian.yy / peak, mixed / peak);
  const float tilt_y = tilt_variance(lobe, hessian.yy / peak, hessian.xx / peak, mixed / peak);
  const float xx = inverse_xx * inverse_xx * tilt_x + inverse_xy * inverse_xy * tilt_y;
  const float yy = inverse_xy * inverse_xy * tilt_x + inverse_yy * inverse_yy * tilt_y;
  const bool is_usable = std::min(xx, yy) > 1e-15F && std::max(xx, yy) < 1e15F;
  if (!is_usable) return false;
  const float xy = inverse_xy * (inverse_xx * tilt_x + inverse_yy * tilt_y);
  const float correlation = 0.999F * xy / std::sqrt(xx * yy);

  const float noise = noise_in_levels(stage);
  const int cell = row * stage.grid.rows / (stage.sums.height - 1) * stage.grid.columns +
                   column * stage.grid.columns / (stage.sums.width - 1);
  candidate = {.response = response,
               .x = from_left - 0.5F,
               .y = from_top - 0.5F,
               .size = size,
               .xx = ShortVariance::of(xx * noise * noise),
               .yy = ShortVariance::of(yy * noise * noise),
               .correlation = static_cast<std::int16_t>(correlation * Candidate::whole_correlation),
               .cell = static_cast<std::uint8_t>(cell),
               .octave = static_cast<std::uint8_t>(sample.octave),
               .is_dark = hessian.xx + hessian.yy > 0};
  return true;
}

}  // namespace vergence::surf_stages
