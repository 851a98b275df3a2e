// The matcher's constants, for every scene. Grey levels are those of a picture scaled to a standard exposure.
#pragma once

#include <algorithm>

namespace vergence::tuning {

// Features.
inline constexpr int standard_rms = 124;  // The root mean square of the grey levels after scaling.

inline constexpr int far_census_limit = 5;  // Beyond it, a far neighbour may be another surface.
inline constexpr int gradient_gain = 3;

// Matching costs of one pixel, in census bits.
inline constexpr int gradient_cap = 8;
inline constexpr int brightness_slack = 8;  // Vignetting and gloss cost nothing up to here.
inline constexpr int brightness_cap = 8;
inline constexpr int least_texture = 2;  // Brightness counts for half of the texture above this.

// Costs of a cell, which sums two pixels' costs.
inline constexpr int cost_cap = 40;
inline constexpr int outside_cost = 26;  // The match would lie outside the other picture.
inline constexpr int hidden_cost = 29;   // The other view sees something nearer.
inline constexpr int blocking_cost = 3;  // The other view sees something farther.
inline constexpr int prior_cost = 4;     // The coarse grid chose differently.

/// Costs of a change in disparity between neighbours of equal colour. A step is one pixel and a jump is more.
struct Smoothness {
  int step_across;
  int step_down;  ///< Cheap, because floors and roads are common.
  int jump_across;
  int jump_down;
};
inline constexpr Smoothness coarse_alone{24, 14, 80, 80};  // Stiffer rows would lose poles for good.
inline constexpr Smoothness coarse_before_fine{24, 14, 100, 80};
inline constexpr Smoothness fine{40, 14, 120, 120};

// The sixteenths of those costs that remain across a colour edge of `edge_contrast` or more.
inline constexpr int edge_contrast = 64;
inline constexpr int edge_step_share = 4;
inline constexpr int edge_jump_share_across = 2;
inline constexpr int edge_jump_share_down = 1;

// A column is cut where it leaves an edge for a blank area: by the edge's contrast, less `blankness_gain`
// times the area's own.
inline constexpr int blankness_gain = 6;

// Checking and filling.
inline constexpr int consistency_limit = 12;  // In sixteenths of a pixel.
inline constexpr int slope_reach = 24;        // Pixels over which a slope is measured, to continue it.
inline constexpr int hole_tap_spacing = 4;
inline constexpr int hole_colour_limit = 24;
inline constexpr int final_colour_limit = 48;

// A margin is the lead of the best belief over the best rival, or over `poor_belief` if that is less.
// A neighbourhood's mean margin gives confidence 0 when doubtful and 1 when certain.
inline constexpr int poor_belief = 48;
inline constexpr int doubtful_margin = 8;
inline constexpr int certain_margin = 48;
// Each grey level by which its contrast along the row falls short of this makes a neighbourhood more
// doubtful.
inline constexpr int clear_contrast = 5;
inline constexpr int doubt_per_level = 5;

// Messages and beliefs are bytes. The first sweep adds up to half a jump, and the second a whole one.
constexpr bool fits_in_bytes(const Smoothness& costs) {
  const int jump = std::max(costs.jump_across, costs.jump_down);
  return jump < 128 && cost_cap + blocking_cost + prior_cost + jump / 2 + jump <= 255;
}
static_assert(fits_in_bytes(coarse_alone) && fits_in_bytes(coarse_before_fine) && fits_in_bytes(fine));

}  // namespace vergence::tuning
