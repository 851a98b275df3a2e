// One visit of PatchMatch to a pixel.
#if defined(VERGENCE_MVS_SEARCH_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_SEARCH_MATH_H_
#undef VERGENCE_MVS_SEARCH_MATH_H_
#else
#define VERGENCE_MVS_SEARCH_MATH_H_
#endif

#include "mvs/neighbours_math.h"
#include "mvs/window_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

struct Score {
  Floats mismatch;
  /// With the disagreement of the sources' maps.
  Floats evidence;
  /// With the roughness and the prior.
  Floats total;
};

VG_INLINE Surface prior_of(const mv::Search& stage, const Pixels& pixels) {
  const Plane<float>& cells = stage.prior.inverse_depth;
  if (cells.data == nullptr) return {0.0F, 0.0F, 0.0F};
  const Ints column = (Ints::indices() + pixels.column) >> stage.prior_shift;
  const int row = pixels.row >> stage.prior_shift;
  const Ints index = column + static_cast<int>(row * cells.stride);
  const float shrink = 1 / static_cast<float>(1 << stage.prior_shift);
  const Surface cell = Surface::gathered(stage.prior, index)
                           .moved((pixels.x + 0.5F) * shrink - 0.5F - to_float(column),
                                  (pixels.y + 0.5F) * shrink - 0.5F - static_cast<float>(row));
  return {cell.inverse_depth, cell.slope_x * shrink, cell.slope_y * shrink};
}

class Visit {
 public:
  VG_INLINE Visit(const mv::Search& stage, const Pixels& pixels)
      : stage_(stage),
        pixels_(pixels),
        best_(Surface::load(stage.map, pixels.offset)),
        choice_(
            choose_sources(stage.reference, pixels, best_, stage.effort.sources, stage.cost.hidden_distance)),
        window_(stage.reference.colours, pixels, stage.effort.taps, stage.cost),
        neighbours_(stage, pixels),
        prior_(prior_of(stage, pixels)),
        blankness_(Floats(stage.cost.blank_variance) / (window_.variance() + stage.cost.blank_variance)) {}

  /// The trials are one loop, so that the code of the cost exists once.
  VG_INLINE void run() {
    const mv::Effort& effort = stage_.effort;
    const int end_of_borrowed = 2 + effort.borrowed;
    const int end_of_guesses = end_of_borrowed + effort.guesses;
    const int end_of_nudges = end_of_guesses + effort.nudges;
    const int trials = end_of_nudges + (effort.probe > 0 ? 2 : 0);
    const Draws draws(stage_.random_key, pixels_);
    Bits untried = neighbours_.novel(stage_.reference, best_, choice_.pixel * effort.least_novelty,
                                     static_cast<float>(effort.taps.step));
    Score score{0.0F, 0.0F, 1e6F};
    Floats nearer = 0.0F;
    Floats farther = 0.0F;
    for (int trial = 0; trial < trials; ++trial) {
      Surface surface = best_;
      Mask wanted = pixels_.inside;
      if (trial >= end_of_nudges) {
        const float side = trial == end_of_nudges ? effort.probe : -effort.probe;
        surface.inverse_depth = mul_add(choice_.pixel, side, best_.inverse_depth);
      } else if (trial > 0) {
        if (trial == 1) {
          surface = prior_;
          wanted = both(wanted, prior_.gap_to(best_, 1) > choice_.pixel * effort.least_novelty);
        } else if (trial < end_of_borrowed) {
          wanted = both(wanted, is_set(untried));
          if (!any(wanted)) continue;
          surface = neighbours_.surface_of(lowest_bit(untried));
          untried = untried ^ lowest_bit(untried);
        } else if (trial < end_of_guesses) {
          surface = guessed(stage_.reference, draws, 3 * trial);
        } else {
          surface = nudged(draws, 3 * trial, trial - end_of_guesses);
        }
        wanted = both(wanted, surface.is_allowed(stage_.reference));
      }
      if (!any(wanted)) continue;
      const Score tried = score_of(surface, wanted);
      if (trial >= end_of_nudges) {
        (trial == end_of_nudges ? nearer : farther) = tried.total;
        continue;
      }
      const Mask better = both(wanted, tried.total < score.total);
      best_ = select(better, surface, best_);
      score = {select(better, tried.mismatch, score.mismatch), select(better, tried.evidence, score.evidence),
               select(better, tried.total, score.total)};
    }
    if (effort.probe > 0) settle(nearer, score.total, farther);
    best_.store(stage_.map, pixels_);
    // A blank window proves nothing by matching or by failing to, so there the prior decides.
    const Floats verdict = select(distance_from_prior(best_, stage_.cost.prior_reach) < 1.0F,
                                  score.mismatch * (Floats(1.0F) - blankness_),
                                  min(mul_add(mul_add(blankness_, stage_.cost.blank_suspicion, 1.0F),
                                              score.mismatch, squared(squared(blankness_))),
                                      2.0F));
    where(pixels_.inside, verdict).store(stage_.map.mismatch + pixels_.offset);
    where(pixels_.inside, score.evidence + blankness_).store(stage_.map.doubt + pixels_.offset);
  }

 private:
  /// In units of `reach` pixels, and at most 1, as it is where there is no prior.
  VG_INLINE Floats distance_from_prior(const Surface& surface, float reach) const {
    return select(prior_.inverse_depth > 0.0F, min(surface.gap_to(prior_, 1) / (choice_.pixel * reach), 1.0F),
                  1.0F);
  }

  /// Tilts and moves in turn, by less each time.
  VG_INLINE Surface nudged(const Draws& draws, int number, int nudge) const {
    const float size = 1.0F / static_cast<float>(1 + nudge - nudge % 2);
    if (nudge % 2 == 0) return tilted(best_, stage_.reference.pinhole, 0.6F * size, draws, number);
    return {mul_add(draws.draw(number), choice_.pixel * (3 * size), best_.inverse_depth), best_.slope_x,
            best_.slope_y};
  }

  /// Moves to the lowest point of the parabola through three costs, or as far as the lower probe.
  VG_INLINE void settle(Floats nearer, Floats middle, Floats farther) {
    const Floats fall = farther - nearer;
    const Floats bend = (nearer - middle) + (farther - middle);
    const Floats step = fall / max(max(bend * 2.0F, magnitude(fall)), 1e-6F) * stage_.effort.probe;
    Surface moved = best_;
    moved.inverse_depth = mul_add(step, choice_.pixel, best_.inverse_depth);
    best_ = select(moved.is_allowed(stage_.reference), moved, best_);
  }

  VG_INLINE Score score_of(const Surface& surface, Mask wanted) const {
    const mv::CostTuning& tuning = stage_.cost;
    const Bits sources = where(wanted, choice_.sources);
    // Blank views could agree on any surface at all, and the filter would then believe them.
    const Floats geometric_weight = mul_add(
        blankness_, -tuning.geometric_weight * tuning.blank_geometric_discount, tuning.geometric_weight);
    Floats count = 0.0F;
    Floats merit = 0.0F;
    Floats mismatch_weight = 0.0F;
    Floats mismatches = 0.0F;
    for (int i = 0; i < stage_.reference.source_count && any(is_set(sources >> i)); ++i) {
      const Mask chosen = is_set(sources & bits(1U << i));
      if (!any(chosen)) continue;
      const mv::SourceLink& source = stage_.reference.sources[i];
      const Projection at(source, pixels_, surface.inverse_depth);
      const Floats mismatch = window_.mismatch(source, surface, at, chosen);
      Floats cost = min(mismatch, tuning.worst_match);
      if (source.map.inverse_depth.data != nullptr && tuning.geometric_weight > 0) {
        const Floats error =
            distance_from_map(source, pixels_, at, surface.inverse_depth) * (1 / tuning.geometric_reach);
        const Floats disagreement =
            min(magnitude(error), select(error > 0.0F, Floats(1.0F), tuning.hidden_share));
        cost = mul_add(select(at.in_frame, disagreement, tuning.hidden_share), geometric_weight, cost);
      }
      const Floats weight = where(chosen, Floats(1.0F) / (cost + tuning.evenness));
      count = count + where(chosen, 1.0F);
      merit = merit + weight;
      const Floats say = where(mismatch < 2.0F, weight);
      mismatch_weight = mismatch_weight + say;
      mismatches = mul_add(say, mismatch, mismatches);
    }
    const Floats evidence = count / merit - tuning.evenness;
    const Floats reach = choice_.pixel * tuning.smoothness_reach;
    const Floats off_prior = distance_from_prior(surface, tuning.prior_reach);
    return {select(mismatch_weight > 0.0F, mismatches / mismatch_weight, 2.0F), evidence,
            mul_add(neighbours_.roughness(surface, reach),
                    mul_add(blankness_, tuning.blank_smoothness_weight, tuning.smoothness_weight),
                    mul_add(off_prior * blankness_, tuning.prior_weight, evidence))};
  }

  const mv::Search& stage_;
  const Pixels pixels_;
  Surface best_;
  const Choice choice_;
  const Window window_;
  const Neighbours neighbours_;
  const Surface prior_;
  /// From 0 for a textured window to 1 for a constant one.
  const Floats blankness_;
};

VG_INLINE void compute(const mv::Search& stage, int column, int row_pair) {
  Visit(stage, Pixels(column, 2 * row_pair + stage.first_row, stage.map)).run();
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
