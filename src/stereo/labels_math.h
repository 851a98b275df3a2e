// The scalar rules that turn beliefs into labels, check them against the other view, and fill the holes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "stereo/stages.h"
#include "stereo/tuning.h"

namespace vergence::stereo_stages {

/// The position, in sixteenths, of the minimum at `best`, the first label of least belief. It is the tip of
/// a V, with a part of the steps' own cost taken off its sides, since that favours whole pixels.
VG_HOST_DEVICE inline std::int16_t between_labels(const std::uint8_t* beliefs, int best, int labels) {
  if (best == 0 || best == labels - 1) return static_cast<std::int16_t>(best * one_pixel);
  const int before = beliefs[best - 1] - beliefs[best];
  const int after = beliefs[best + 1] - beliefs[best];
  const unsigned side = 4 * std::max(before, after) - std::min(before, after);
  const unsigned from_half_below = (2 * one_pixel * (before - after) + (one_pixel + 1) * side / 2) / side;
  return static_cast<std::int16_t>(best * one_pixel - one_pixel / 2 + from_half_below);
}

/// `rival` is the least belief more than one label from the best.
VG_HOST_DEVICE inline std::uint8_t margin_of(int best_belief, int rival) {
  return static_cast<std::uint8_t>(std::max(std::min(rival, int{tuning::poor_belief}) - best_belief, 1));
}

VG_HOST_DEVICE inline bool views_agree(const CheckAndFill& stage, int x, int y) {
  const int shift = stage.own.shift;
  const int label = stage.own.labels.row(y)[x];
  const int column = stage.picture_width - 1 - (x << shift) + stage.min_disparity +
                     ((label + one_pixel / 2) >> subpixel_bits);
  if (column < 0 || column >= stage.picture_width) return false;
  // An odd column lies between two coarse cells, and either may vouch for it.
  const std::int16_t* other = stage.other.labels.row(y);
  const int gap =
      std::min(std::abs(other[column >> shift] - label), std::abs(other[(column + shift) >> shift] - label));
  return gap <= tuning::consistency_limit;
}

/// The labels that fill a hole: `label` at column `x`, changing by `slope` / 256 a cell.
struct Ramp {
  int x;
  int label;
  int slope;
};

/// Continues the surface that starts at cell `x` and runs in `direction`.
template <class IsMatched>
VG_HOST_DEVICE inline Ramp continue_surface(const CheckAndFill& stage, int x, int y, int direction,
                                            const IsMatched& is_matched) {
  constexpr int largest_step = 3 * one_pixel / 2;
  const std::int16_t* labels = stage.own.labels.row(y);
  const int reach = tuning::slope_reach >> stage.own.shift;
  int end = x;
  for (int i = 1; i <= reach; ++i) {
    const int next = x + i * direction;
    if (next < 0 || next >= stage.own.labels.width) break;
    if (!is_matched(next)) continue;
    if (std::abs(labels[next] - labels[end]) > largest_step) break;
    end = next;
  }
  if (3 * std::abs(end - x) <= reach) return {x, labels[x], 0};
  const int steepest = (256 * one_pixel / 6) << stage.own.shift;
  return {x, labels[x], std::clamp(256 * (labels[end] - labels[x]) / (end - x), -steepest, steepest)};
}

/// For the hole between the matched cells `before` and `after`, one of which may lie outside the row.
template <class IsMatched>
VG_HOST_DEVICE inline Ramp ramp_across(const CheckAndFill& stage, int before, int after, int y,
                                       const IsMatched& is_matched) {
  if (before < 0) return continue_surface(stage, after, y, 1, is_matched);
  if (after >= stage.own.labels.width) return continue_surface(stage, before, y, -1, is_matched);
  // What one camera cannot see is behind something, so it belongs to the farther side.
  const std::int16_t* labels = stage.own.labels.row(y);
  return {before, std::min(labels[before], labels[after]), 0};
}

VG_HOST_DEVICE inline std::int16_t label_on(const Ramp& ramp, int x, int labels) {
  return static_cast<std::int16_t>(
      std::clamp(ramp.label + ((ramp.slope * (x - ramp.x)) >> 8), 0, (labels - 1) * one_pixel));
}

}  // namespace vergence::stereo_stages
