#include "mvs/tuning.h"

namespace vergence::multiview {
namespace {

constexpr Lattice dense_taps{1, 0};
constexpr Lattice wide_taps{2, 1};

constexpr FitTuning fit{
    .taps = wide_taps, .reach = 1, .colour_reach = 200, .pull = 1, .isolation_weight = 0.5F};

constexpr PriorTuning prior{.most_anchor_doubt = 0.4F,
                            .rim = 2,
                            .reach = 1,
                            .behind_penalty = 4,
                            .touching_share = 0.25F,
                            .least_score = 5};

constexpr Step step(int level, const Effort& effort, bool with_fit, bool with_prior = false) {
  return {level, effort, with_fit ? fit : FitTuning{}, with_prior};
}

}  // namespace

// Averaging leaves less noise on a coarser level, so that fainter texture counts there.
CostTuning cost_on(int level) {
  return {.colour_reach = 25,
          .colour_reach_per_contrast = level < 2 ? 1 : 0.7F,
          .noise_variance = 0.3F,
          .blank_variance = level == 0   ? 3
                            : level == 1 ? 1
                                         : 0.5F,
          .blank_suspicion = 0.5F,
          .blank_geometric_discount = 0.5F,
          .worst_match = 1,
          .evenness = 0.1F,
          .geometric_weight = 0.15F,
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
  // An effort's columns: iterations, sources, taps, borrowed, least_novelty, guesses, nudges, probe.
  if (preset == MvsPreset::fast) {
    return {{{step(coarsest, {4, 4, dense_taps, 6, 0.3F, 2, 3, 0}, false),
              step(2, {1, 4, dense_taps, 4, 0.5F, 1, 1, 0.5F}, true)},
             {step(1, {1, 3, dense_taps, 2, 0.7F, 0, 0, 0.5F}, true, true)},
             {step(0, {1, 3, wide_taps, 1, 1, 0, 0, 0.5F}, true)}},
            prior};
  }
  return {{{step(coarsest, {6, 6, dense_taps, 8, 0.3F, 2, 4, 0}, false),
            step(2, {2, 6, dense_taps, 4, 0.5F, 1, 2, 0.5F}, true)},
           {step(2, {1, 4, dense_taps, 4, 0.5F, 1, 2, 0.5F}, false),
            step(1, {2, 4, dense_taps, 3, 0.7F, 1, 1, 0.5F}, true, true)},
           {step(0, {2, 4, wide_taps, 3, 1, 0, 0, 0.5F}, true)}},
          prior};
}

}  // namespace vergence::multiview
