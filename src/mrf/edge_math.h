// A message across an edge with a floating-point weight.
#if defined(VERGENCE_MRF_EDGE_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MRF_EDGE_MATH_H_
#undef VERGENCE_MRF_EDGE_MATH_H_
#else
#define VERGENCE_MRF_EDGE_MATH_H_
#endif

#include "mrf/change_cost.h"
#include "mrf/messages_math.h"
#include "mrf/part_math.h"
#include "mrf/problem.h"

VG_BEGIN_BACKEND;
namespace vergence::mrf::VG_BACKEND {

/// `Short` is ChangeCost::is_short(): the usual case, in which every distance is known to be 1.
template <bool Short>
struct WeightedEdge {
  static constexpr bool at_most_one_step = Short;  // NOLINT(readability-identifier-naming)

  Part weight;
  ChangeCost cost;

  // On a GPU, a step that changes nothing costs less than a branch around it.
  VG_INLINE int steps() const { return Short && on_gpu ? 1 : cost.steps; }
  VG_INLINE int distance(int step) const { return Short || cost.quadratic ? 1 : 1 << step; }
  VG_INLINE Part penalty(int step) const {
    if constexpr (Short) {
      return on_gpu && cost.steps == 0 ? splat(infinity) : weight;
    } else {
      return weight * splat(static_cast<float>(cost.quadratic ? 2 * step + 1 : 1 << step));
    }
  }
  VG_INLINE Part ceiling() const { return weight * splat(cost.ceiling); }
};

/// Calls `receive(i, part)` with the message that the values in `labels` send.
template <bool Short, class Labels, class Receive>
VG_INLINE void send(Labels& labels, const ChangeCost& cost, const PerPixel<float>& weights,
                    const Receive& receive) {
  if constexpr (!Short && Labels::most_labels > ChangeCost::most_steps) {
    if (cost.searched) labels.take_lower_envelope(weights);
  }
  vergence::VG_BACKEND::send_message(labels, WeightedEdge<Short>{spread(weights.data()), cost}, receive);
}

}  // namespace vergence::mrf::VG_BACKEND
VG_END_BACKEND;

#endif
