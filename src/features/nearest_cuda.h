// A warp that measures the distances from one row, four at a time.
#pragma once

#include <algorithm>

#include "core/multiprocessors.h"
#include "core/rounding.h"
#include "features/match_cuda.h"
#include "features/match_stages.h"

namespace vergence::features::matching {

inline constexpr int search_threads = 128;
inline constexpr int search_warps = search_threads / warp_size;

/// The lanes that share a distance.
struct Team {
  static constexpr int size = distance_sums;
  static constexpr int in_warp = warp_size / size;

  static VG_INLINE int member() { return threadIdx.x % size; }
  static VG_INLINE int number() { return lane() / size; }
  static VG_INLINE double total(double sum) {
    VG_UNROLL
    for (int apart = size / 2; apart > 0; apart /= 2) sum += __shfl_xor_sync(whole_warp, sum, apart);
    return sum;
  }
};

/// The whole warp must make each call.
class WarpSearch {
 public:
  VG_INLINE WarpSearch(const Sets& sets, int side, int row)
      : row_(sets.tables[side].row(row)), others_(sets.tables[1 - side]) {}

  /// Each team measures its own row of the other side, or none if `index` is negative.
  VG_INLINE void measure(int index) {
    const double squared =
        squared_distance<Team>(row_, others_.row(::max(index, 0)), index < 0 ? 0 : others_.width);
    if (index >= 0) nearest_.offer({squared, index});
  }

  /// Each lane names a row, or none.
  VG_INLINE void measure_each(int index) {
    for (unsigned waiting = __ballot_sync(whole_warp, index >= 0); waiting != 0;) {
      int source = -1;
      VG_UNROLL
      for (int team = 0; team < Team::in_warp; ++team) {
        if (team == Team::number()) source = __ffs(waiting) - 1;
        waiting &= waiting - 1;
      }
      const int taken = __shfl_sync(whole_warp, index, ::max(source, 0));
      measure(source < 0 ? -1 : taken);
    }
  }

  /// Of all the teams so far.
  VG_INLINE const TwoNearest& nearest() {
    VG_UNROLL
    for (int apart = Team::size; apart < warp_size; apart *= 2) {
      const Neighbour first = exchanged(nearest_.first, apart);
      const Neighbour second = exchanged(nearest_.second, apart);
      nearest_.offer(first);
      nearest_.offer(second);
    }
    return nearest_;
  }

 private:
  static VG_INLINE Neighbour exchanged(const Neighbour& own, int apart) {
    return {__shfl_xor_sync(whole_warp, own.squared, apart), __shfl_xor_sync(whole_warp, own.index, apart)};
  }

  const float* row_;
  Plane<const float> others_;
  TwoNearest nearest_;
};

/// The rows of `side` that one launch may search for. Even if every distance has to be measured, that takes
/// under a second where a multiprocessor has only two double-precision units.
inline int rows_for_a_launch(const Context& context, const Sets& sets, int side) {
  constexpr std::int64_t values_for_a_multiprocessor = std::int64_t{1} << 29;
  const std::int64_t values = std::int64_t{sets.rows[1 - side].capacity} * round_up(sets.length, warp_size);
  return static_cast<int>(std::clamp<std::int64_t>(
      values_for_a_multiprocessor * multiprocessor_count(context) / values, 1, sets.rows[side].capacity));
}

}  // namespace vergence::features::matching
