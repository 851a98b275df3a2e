#pragma once

#include <algorithm>
#include <bit>

#include "core/portable.h"
#include "vergence/mrf.h"

namespace vergence::mrf {

/// What an edge of weight 1 costs, and how messages across it are found.
struct ChangeCost {
  /// A quadratic cost needs a step per label of reach. From here on a search is faster.
  static constexpr int most_steps = 255;

  ChangeCost(const MrfOptions& options, int labels) : quadratic(options.smoothness == Smoothness::quadratic) {
    ceiling =
        options.smoothness == Smoothness::potts ? 1 : std::min(options.truncate, untruncated(labels - 1));
    unsigned reach = 0;  // The longest change that is cheaper than the ceiling.
    while (untruncated(static_cast<int>(reach) + 1) < ceiling) ++reach;
    steps = static_cast<int>(quadratic ? reach : std::bit_width(reach));
    searched = steps > most_steps;
    if (searched) steps = 0;
  }

  VG_HOST_DEVICE float untruncated(int change) const {
    return static_cast<float>(quadratic ? change * change : change < 0 ? -change : change);
  }
  VG_HOST_DEVICE float operator()(int change) const {
    return untruncated(change) < ceiling ? untruncated(change) : ceiling;
  }
  VG_HOST_DEVICE bool is_short() const { return steps <= 1 && !searched; }

  bool quadratic;
  bool searched = false;
  int steps = 0;
  float ceiling = 0;  ///< Always finite.
};

}  // namespace vergence::mrf
