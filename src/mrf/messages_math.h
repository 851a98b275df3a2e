// Min-sum messages between neighbouring pixels, for every solver and both devices.
#if defined(VERGENCE_MRF_MESSAGES_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MRF_MESSAGES_MATH_H_
#undef VERGENCE_MRF_MESSAGES_MATH_H_
#else
#define VERGENCE_MRF_MESSAGES_MATH_H_
#endif

#include "core/portable.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

// `Labels` holds a value per label, split into parts that one instruction handles:
//   parts(), part(i)          the parts
//   below(i, n), above(i, n)  part i, from n labels lower or higher; too large to matter past the ends
//   min_all()                 the least value over all labels, in every lane
//   replace(f)                sets each part i to f(i), all at once; only needed beyond one step
// A part has min(a, b), add_min(a, b, c) = min(a + b, c) and subtraction.
//
// `Edge` is the cost of a change of label, as steps that build on each other and a ceiling:
//   steps(), distance(s), penalty(s), ceiling(), and the constant at_most_one_step
// Potts has no steps, a linear cost doubles the distance, and a quadratic one adds odd numbers.

template <class Labels, class Edge>
VG_INLINE auto relax(const Labels& costs, int part, const Edge& edge, int step) {
  const int distance = edge.distance(step);
  return add_min(min(costs.below(part, distance), costs.above(part, distance)), edge.penalty(step),
                 costs.part(part));
}

// Calls `receive(i, part)` with each part of the message, whose least value is 0. May change `costs`.
template <class Labels, class Edge, class Receive>
VG_INLINE void send_message(Labels& costs, const Edge& edge, Receive&& receive) {
  const auto lowest = costs.min_all();
  const int last = edge.steps() - 1;
  if constexpr (!Edge::at_most_one_step) {
    for (int step = 0; step < last; ++step) {
      costs.replace([&](int part) VG_LAMBDA { return relax(costs, part, edge, step); });
    }
  }
  VG_UNROLL_PARTS
  for (int part = 0; part < costs.parts(); ++part) {
    const auto best = last < 0 ? costs.part(part) : relax(costs, part, edge, last);
    receive(part, min(best - lowest, edge.ceiling()));
  }
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
