// One step of a tree-reweighted sweep (Xu, Ajanthan and Hartley, arXiv 1910.10892).
#if defined(VERGENCE_MRF_SWEEP_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MRF_SWEEP_MATH_H_
#undef VERGENCE_MRF_SWEEP_MATH_H_
#else
#define VERGENCE_MRF_SWEEP_MATH_H_
#endif

#include "mrf/edge_math.h"
#include "mrf/stages.h"

VG_BEGIN_BACKEND;
namespace vergence::mrf::VG_BACKEND {

/// What a step reads from memory for one part. It does not depend on earlier steps, so it can be read early.
struct StepInputs {
  Part evidence;
  Part opposing;  ///< The message that comes the other way.
  Part base;
};

/// The scan lines of one part, walked in one direction.
template <bool Backward, bool Short>
class Walk {
 public:
  /// Lines past the last repeat it.
  VG_INLINE Walk(const Sweep& sweep, std::int64_t first_line) : sweep_(sweep) {
    VG_UNROLL
    for (int i = 0; i < part_pixels; ++i) {
      starts_[i] = (first_line + i < sweep.lines ? first_line + i : sweep.lines - 1) * sweep.line_stride;
      offsets_[i] = starts_[i] * sweep.labels;
    }
  }

  /// The weights of the edges that step `step` sends across. The last step's message goes nowhere.
  VG_INLINE PerPixel<float> weights(int step) const {
    const int edge = Backward && position(step) > 0 ? position(step) - 1 : position(step);
    const float* weights = sweep_.weights + std::int64_t{edge} * sweep_.step_stride;
    return per_pixel([&](int i) VG_LAMBDA { return weights[starts_[i]]; });
  }

  template <class Labels>
  VG_INLINE StepInputs read(const Labels& labels, int step, int part) const {
    const std::int64_t at = offset(step);
    return {load(labels, sweep_.evidence + at, offsets_, part),
            Backward || !sweep_.first_visit ? load(labels, sweep_.messages + at, offsets_, part) : splat(0),
            Backward ? load(labels, sweep_.base + at, offsets_, part) : splat(0)};
  }

  /// Calls `prefetch` with the address of label `label` in all that read() will load.
  template <class Prefetch>
  VG_INLINE void announce(int step, int label, const Prefetch& prefetch) const {
    VG_UNROLL
    for (int i = 0; i < part_pixels; ++i) {
      const std::int64_t at = offset(step) + offsets_[i] + label;
      prefetch(sweep_.evidence + at);
      prefetch(sweep_.messages + at);
      if constexpr (Backward) prefetch(sweep_.base + at);
    }
  }

  /// Records `message`, which arrives at step `step`, and replaces it by the one that leaves.
  template <class Labels, class Row, class Inputs>
  VG_INLINE void advance(Labels& labels, Row& message, int step, const PerPixel<float>& weights,
                         const Inputs& inputs_of) const {
    const std::int64_t at = offset(step);
    labels.fill([&](int part) VG_LAMBDA {
      const StepInputs inputs = inputs_of(part);
      const Part arriving = message.get(part);
      store(labels, sweep_.messages + at, offsets_, part, arriving);
      if constexpr (Backward) {
        store(labels, sweep_.sums + at, offsets_, part, inputs.base + (inputs.opposing + arriving));
      }
      // A share of the belief less the opposing message, arranged so that a share of 1 cancels nothing.
      return splat(sweep_.share) * (inputs.evidence + arriving) - splat(1 - sweep_.share) * inputs.opposing;
    });
    send<Short>(labels, sweep_.change_cost, weights,
                [&](int part, Part leaving) VG_LAMBDA { message.set(part, leaving); });
  }

  /// The same, reading each part as it is needed.
  template <class Labels, class Row>
  VG_INLINE void advance(Labels& labels, Row& message, int step) const {
    advance(labels, message, step, weights(step),
            [&](int part) VG_LAMBDA { return read(labels, step, part); });
  }

 private:
  VG_INLINE int position(int step) const { return Backward ? sweep_.length - 1 - step : step; }
  VG_INLINE std::int64_t offset(int step) const {
    return position(step) * (std::int64_t{sweep_.step_stride} * sweep_.labels);
  }

  const Sweep& sweep_;
  Offsets starts_;
  Offsets offsets_;
};

}  // namespace vergence::mrf::VG_BACKEND
VG_END_BACKEND;

#endif
