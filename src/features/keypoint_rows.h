// The members of a KeypointsView, as kernels take them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/portable.h"
#include "core/rows.h"
#include "vergence/keypoints.h"

namespace vergence::features {

/// The most rows that keypoints, descriptors or matches may have.
inline constexpr std::int64_t most_rows = std::int64_t{1} << 24;

/// `values` as plain rows on the context's device. It must have one channel of `type`, `width` values in each
/// row and `rows` rows. `name` starts any message, as in "match_stereo: the left keypoints' xy".
InputRows checked_rows(Context& context, const ImageView& values, ElementType type, std::int64_t width,
                       std::int64_t rows, std::string_view name);

/// How many of `capacity` rows are in use, for kernels.
struct RowsInUse {
  /// Throws if `count` lies on another device than the context's, or `capacity` is over `most_rows`.
  static RowsInUse of(const Context& context, const RowCount& count, std::int64_t capacity,
                      std::string_view name);

  VG_HOST_DEVICE int count() const { return tally == nullptr ? capacity : std::min(tally->rows, capacity); }
  VG_HOST_DEVICE DataFault fault() const { return tally == nullptr ? DataFault::none : tally->fault; }

  const Tally* tally;
  int capacity;
};

}  // namespace vergence::features
