// Stereo's costs, over a `Part`: a few neighbouring labels of one cell, as small unsigned integers.
#if defined(VERGENCE_STEREO_COSTS_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_STEREO_COSTS_MATH_H_
#undef VERGENCE_STEREO_COSTS_MATH_H_
#else
#define VERGENCE_STEREO_COSTS_MATH_H_
#endif

#include "core/lanes.h"
#include "stereo/stages.h"
#include "stereo/tuning.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// Labels are compared after this is added, so that a tolerance cannot take them below 0.
inline constexpr int label_bias = 2;

/// From how far the features of two pixels differ.
template <class Part>
VG_INLINE Part pixel_cost(Part census, Part gradient, Part brightness, Part brightness_cap) {
  return census + min(gradient, tuning::gradient_cap) +
         min(excess(brightness, tuning::brightness_slack), brightness_cap);
}

/// The labels that a cell's costs depend on, all counted from one origin.
template <class Part>
struct CellLabels {
  Part own;
  Part seen;      ///< What the other view chose at the pixel that `own` points to.
  Part expected;  ///< What the coarse grid chose here.
};

/// Labels from `first` to `last` point into the other picture, and those after `last_real` are padding.
template <class Part>
struct LabelLimits {
  Part first;
  Part last;
  Part last_real;
};

/// From the sum of two pixel costs. `limits()` is only called for a part that `crosses_a_limit`.
template <bool HasSeen, bool HasExpected, class Part, class Limits>
VG_INLINE Part cell_cost(Part sum, const CellLabels<Part>& labels, bool crosses_a_limit,
                         const Limits& limits) {
  const Part lower = labels.own - 1;
  const Part higher = labels.own + 1;
  Part cost = min(sum, tuning::cost_cap);
  if constexpr (HasSeen) {
    // A hidden pixel's match says little, but the other view may be wrong, so it keeps half of its say.
    cost = select(labels.seen > higher, average(cost, tuning::hidden_cost), cost);
    cost = select(lower > labels.seen, cost + tuning::blocking_cost, cost);
  }
  if (crosses_a_limit) {
    const LabelLimits<Part> limit = limits();
    cost =
        select(either(limit.first > labels.own, labels.own > limit.last), Part(tuning::outside_cost), cost);
    cost = select(labels.own > limit.last_real, Part(stereo_stages::forbidden), cost);
  }
  if constexpr (HasExpected) {
    cost = select(either(labels.expected > higher, lower > labels.expected),
                  add_min(cost, tuning::prior_cost, stereo_stages::forbidden), cost);
  }
  return cost;
}

/// A change of label between two cells, for mrf's `send_message`: a step of one, or a jump.
template <class Part>
struct StepOrJump {
  static constexpr bool at_most_one_step = true;

  Part step;
  Part jump;

  static VG_INLINE int steps() { return 1; }
  static VG_INLINE int distance(int /*step*/) { return 1; }
  VG_INLINE Part penalty(int /*step*/) const { return step; }
  VG_INLINE Part ceiling() const { return jump; }
};

/// Adds a quarter of a line's two messages to a cell. With the whole of them, the first sweep's errors
/// would outvote the picture in the second, and thin objects would be lost.
template <class Part>
VG_INLINE Part absorb(Part cost, Part forward, Part backward) {
  return add_min(cost, (forward + backward) >> 2, stereo_stages::forbidden);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
