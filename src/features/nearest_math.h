// The distance that decides a match, the two nearest rows, and the ratio test.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/portable.h"

namespace vergence::features::matching {

/// A distance has this many running sums, which take the values in turn.
inline constexpr int distance_sums = 8;

/// The team that works on one distance on the CPU.
struct OneThread {
  static constexpr int size = 1;
  static VG_INLINE int member() { return 0; }
  static VG_INLINE double total(double sum) { return sum; }
};

/// In double precision, where no square of floats overflows or underflows, and in one order for any team.
template <class Team>
VG_INLINE double squared_distance(const float* a, const float* b, int length) {
  constexpr int own = distance_sums / Team::size;
  double sums[own] = {};
  int first = Team::member();
  for (; first + own <= length; first += distance_sums) {
    for (int i = 0; i < own; ++i) {
      const double difference = static_cast<double>(a[first + i]) - b[first + i];
      sums[i] += difference * difference;
    }
  }
  for (int i = 0; i < own - 1 && first + i < length; ++i) {
    const double difference = static_cast<double>(a[first + i]) - b[first + i];
    sums[i] += difference * difference;
  }
  for (int apart = own / 2; apart > 0; apart /= 2) {
    for (int i = 0; i < apart; ++i) sums[i] += sums[i + apart];
  }
  return Team::total(sums[0]);
}

struct Neighbour {
  double squared = std::numeric_limits<double>::infinity();
  int index = -1;

  VG_INLINE bool beats(const Neighbour& other) const {
    return squared < other.squared || (squared == other.squared && index < other.index);
  }
};

/// A row's outcome. Its index is negative if it has no neighbour, or fails the ratio test.
struct alignas(16) Found {
  std::int32_t index;
  std::int32_t second_index;
  float distance;
  float second_distance;
};

/// The ratio that keeps every row.
inline constexpr float no_ratio_test = 0;

/// The best two of the neighbours offered, in whatever order and however often.
struct TwoNearest {
  Neighbour first;
  Neighbour second;

  VG_INLINE void offer(const Neighbour& neighbour) {
    if (neighbour.index == first.index) return;
    if (neighbour.beats(first)) {
      second = first;
      first = neighbour;
    } else if (neighbour.beats(second)) {
      second = neighbour;
    }
  }

  /// Whether no row from `index` on can change them. It cuts short a search among exact duplicates.
  VG_INLINE bool settled_before(int index) const { return second.squared == 0 && second.index < index; }

  VG_INLINE Found outcome(float ratio) const {
    const auto distance = static_cast<float>(std::sqrt(first.squared));
    const auto next = static_cast<float>(std::sqrt(second.squared));
    // The test is of the reported floats, so that a caller can repeat it, unless they overflow.
    const bool distinct = next <= std::numeric_limits<float>::max()
                              ? distance < ratio * next
                              : first.squared < second.squared * ratio * ratio;
    return {distinct || ratio == no_ratio_test ? first.index : -1, second.index, distance, next};
  }
};

}  // namespace vergence::features::matching
