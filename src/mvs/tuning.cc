#include "mvs/tuning.h"

namespace vergence::multiview {
namespace {

constexpr Lattice dense_taps{1, 0};
constexpr Lattice wide_taps{2, 1};

constexpr FitTuning depth_fit(const Lattice& taps) {
  return {.taps = taps, .reach = 1, .colour_reach = 200, .moves_depth = true, .isolation_weight = 0.5F};
}

/// A narrow baseline shows a slope only over many pixels, but moving the depths that far would blur them.
constexpr FitTuning normal_fit{
    .taps = {5, 1}, .reach = 1, .colour_reach = 200, .moves_depth = false, .isolation_weight = 0};

constexpr PriorTuning prior{
    .most_anchor_doubt = 0.4F, .rim = 2, .reach = 0.5F, .behind_penalty = 4, .least_score = 4};

}  // namespace

// Averaging leaves less noise on a coarser level, so that fainter texture counts there.
CostTuning cost_on(int level) {
  return {.faint_contrast = 7,
          .colour_reach = level == 0 ? 32.0F : 25.0F,
          .colour_reach_per_contrast = level < 2 ? 1 : 0.7F,
          .noise_variance = 0.3F,
          .blank_variance = level == 0   ? 3
                            : level == 1 ? 1
                                         : 0.5F,
          .blank_suspicion = 0.5F,
          .blank_geometric_discount = 0.5F,
          .worst_match = 1,
          .evenness = 0.1F,
          .geometric_weight = level == 0 ? 0.08F : 0.15F,
          .geometric_reach = 3,
          .hidden_share = 0.5F,
          .hidden_distance = 3,
          .smoothness_weight = 0.12F,
          .blank_smoothness_weight = 0.3F,
          .smoothness_reach = 2,
          .prior_weight = 0.2F,
          .prior_reach = 4,
          .doubt_per_colour = 0.005F};
}

Tuning tuning_for(MvsPreset preset) {
  constexpr int coarsest = 30;
  const std::vector coarse_fits{depth_fit(wide_taps)};
  const std::vector last_fits{depth_fit({1, 1}), normal_fit};
  // An effort's columns: iterations, sources, taps, borrowed, least_novelty, guesses, nudges, probe.
  if (preset == MvsPreset::fast) {
    return {{{{coarsest, {4, 4, dense_taps, 6, 0.3F, 2, 3, 0}},
              {2, {1, 4, dense_taps, 4, 0.5F, 1, 1, 0.5F}, coarse_fits}},
             {{1, {1, 3, dense_taps, 2, 0.7F, 0, 0, 0.5F}, coarse_fits, true}},
             {{0, {1, 3, wide_taps, 1, 1, 0, 0, 0.5F}, last_fits}}},
            prior};
  }
  return {{{{coarsest, {6, 6, dense_taps, 8, 0.3F, 2, 4, 0}},
            {2, {2, 6, dense_taps, 4, 0.5F, 1, 2, 0.5F}, coarse_fits}},
           {{2, {1, 4, dense_taps, 4, 0.5F, 1, 2, 0.5F}},
            {1, {2, 4, dense_taps, 4, 0.7F, 0, 1, 0.5F}, coarse_fits, true}},
           {{0, {2, 4, wide_taps, 3, 0.6F, 0, 0, 0.35F}, last_fits}}},
          prior};
}

}  // namespace vergence::multiview
