// PatchMatch's constants. Costs are one minus a correlation, and distances in depth are pixels of parallax.
#pragma once

#include <vector>

#include "core/portable.h"
#include "vergence/mvs.h"

namespace vergence::multiview {

/// A square lattice of taps. A skew turns it, so that a wide step still meets odd rows and columns.
struct Lattice {
  int step;
  int skew;

  VG_HOST_DEVICE int x(int column, int row) const { return column * step - row * skew; }
  VG_HOST_DEVICE int y(int column, int row) const { return column * skew + row * step; }
};

struct CostTuning {
  /// A window is faint if its pixels lie less than this colour distance from its centre, on average.
  float faint_contrast;
  /// A tap's weight falls to nothing at this colour distance, plus a multiple of the window's mean distance.
  float colour_reach;
  float colour_reach_per_contrast;
  /// In grey levels squared. Windows with less variance than this match each other.
  float noise_variance;
  /// A window with this variance is half blank.
  float blank_variance;
  /// The share by which a blank window's mismatch is raised where the prior does not vouch for it.
  float blank_suspicion;
  /// The share of `geometric_weight` that a blank window goes without.
  float blank_geometric_discount;
  float worst_match;
  /// Sources are combined by the harmonic mean of this plus their costs. Less favours the best of them.
  float evenness;
  float geometric_weight;
  float geometric_reach;
  /// The share of the geometric cost that a point pays for lying behind a source's surface.
  float hidden_share;
  /// Further behind a source's surface than this, a point is hidden from it.
  float hidden_distance;
  float smoothness_weight;
  float blank_smoothness_weight;
  float smoothness_reach;
  float prior_weight;
  float prior_reach;
  /// What a unit of colour distance adds to a neighbour's doubt, when planes are borrowed.
  float doubt_per_colour;
};

/// What a pixel tries in one visit.
struct Effort {
  int iterations;
  int sources;
  /// Of a faint window.
  Lattice taps;
  /// Planes of neighbours, if they differ by `least_novelty` from all that were tried.
  int borrowed;
  float least_novelty;
  int guesses;
  int nudges;
  /// How far to each side the cost is probed for its minimum, or 0 for not at all.
  float probe;
};

/// A plane is fitted to each pixel's neighbours.
struct FitTuning {
  Lattice taps;
  float reach;
  float colour_reach;
  /// Otherwise the plane only turns.
  bool moves_depth;
  /// The mismatch that a pixel gains if none of its neighbours lie on its plane.
  float isolation_weight;
};

/// The work on one level, where level 0 has the size of the maps and each next one half of that.
struct Step {
  int level;
  Effort effort;
  /// Follow the search, in turn.
  std::vector<FitTuning> fits{};
  /// Planes that span blank areas are worked out from the step before, for this step and all later ones.
  bool with_prior = false;
};

struct PriorTuning {
  float most_anchor_doubt;
  /// How far inside the matched area an anchor must lie, in pixels.
  int rim;
  float reach;
  /// What an anchor behind a plane takes from its score, to which one on it adds 1.
  float behind_penalty;
  float least_score;
};

struct Tuning {
  /// The first pass starts from random planes on the coarsest level, and repeats its last step on each level
  /// down to that step's own. Later passes also read the sources' maps.
  std::vector<std::vector<Step>> passes;
  PriorTuning prior;
};

Tuning tuning_for(MvsPreset preset);
CostTuning cost_on(int level);

}  // namespace vergence::multiview
