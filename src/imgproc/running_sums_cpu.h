// Running sums along a row, a vector at a time.
#if defined(VERGENCE_IMGPROC_RUNNING_SUMS_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_IMGPROC_RUNNING_SUMS_CPU_H_
#undef VERGENCE_IMGPROC_RUNNING_SUMS_CPU_H_
#else
#define VERGENCE_IMGPROC_RUNNING_SUMS_CPU_H_
#endif

#include <algorithm>
#include <array>
#include <bit>

#include "core/lanes.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// Each of up to `Lanes<T>::size` interleaved channels has its own sum.
template <class T>
class RunningSums {
 public:
  using Values = Lanes<T>;

  VG_INLINE explicit RunningSums(int channels = 1)
      : is_single_(channels == 1), rotates_(Values::size % channels != 0) {
    for (int step = 0; step < steps; ++step) {
      const int distance = channels << step;
      // Once each block has summed itself, its last lane has its total.
      const int to_last = is_single_ ? block_lanes - 1 : 0;
      earlier_[step] = indices([&](int lane) { return lane < distance ? 0 : (lane - distance) | to_last; });
      has_earlier_[step] = hn::Not(hn::FirstN(Tag(), distance));
    }
    last_ = indices(
        [&](int lane) { return channels > Values::size ? 0 : Values::size - channels + lane % channels; });
  }

  VG_INLINE void restart() { carried_ = hn::Zero(Tag()); }

  /// The sums so far, up to and including each lane.
  VG_INLINE Values add(Values values) {
    const auto sums =
        is_single_ ? add_from<block_steps>(add_within_blocks(values.raw)) : add_from<0>(values.raw);
    const auto total = hn::Add(sums, carried_);
    // Where lanes keep their channels, the next vector need not wait for a shuffle of this one's result.
    carried_ =
        rotates_ ? hn::TableLookupLanes(total, last_) : hn::Add(carried_, hn::TableLookupLanes(sums, last_));
    return total;
  }

 private:
  using Tag = typename Values::Tag;
  using Indices = decltype(hn::SetTableIndices(Tag(), static_cast<const hwy::MakeSigned<T>*>(nullptr)));
  static constexpr int steps = std::countr_zero<unsigned>(Values::size);
  static constexpr int block_lanes = std::min<int>(Values::size, 16 / sizeof(T));
  static constexpr int block_steps = std::countr_zero<unsigned>(block_lanes);

  /// Shifts within 16 bytes are much quicker than those across a vector.
  static VG_INLINE hn::Vec<Tag> add_within_blocks(hn::Vec<Tag> sums) {
#if HWY_TARGET != HWY_SCALAR
    sums = hn::Add(sums, hn::ShiftLeftLanes<1>(Tag(), sums));
    if constexpr (block_lanes == 4) sums = hn::Add(sums, hn::ShiftLeftLanes<2>(Tag(), sums));
#endif
    return sums;
  }

  template <int FirstStep>
  VG_INLINE hn::Vec<Tag> add_from(hn::Vec<Tag> sums) const {
    VG_UNROLL
    for (int step = FirstStep; step < steps; ++step) {
      sums =
          hn::Add(sums, hn::IfThenElseZero(has_earlier_[step], hn::TableLookupLanes(sums, earlier_[step])));
    }
    return sums;
  }

  template <class Index>
  static VG_INLINE Indices indices(const Index& index) {
    std::array<hwy::MakeSigned<T>, Values::size> lanes;
    for (int lane = 0; lane < Values::size; ++lane) lanes[lane] = index(lane);
    return hn::SetTableIndices(Tag(), lanes.data());
  }

  std::array<Indices, steps> earlier_;
  Indices last_;
  hn::Vec<Tag> carried_ = hn::Zero(Tag());
  std::array<hn::Mask<Tag>, steps> has_earlier_{};
  bool is_single_;
  bool rotates_;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
