#pragma once

#include <cstdint>
#include <utility>

#include "vergence/keypoints.h"

namespace vergence {

/// Tight images on the context's device, with room for a match from each row of the first set, in whose order
/// they come. Rows past `count` hold zeros.
struct Matches {
  Image<std::int32_t> indices;         ///< Two wide: a row of the first set, and its nearest in the second.
  Image<float> distances;              ///< Euclidean.
  Image<std::int32_t> second_indices;  ///< The next nearest in the second set, or -1 if there is none.
  Image<float> second_distances;       ///< Infinite if there is none.
  RowCount row_count;

  /// Waits for the context's stream, and throws InvalidArgument if the data held a NaN or an infinity.
  std::int64_t count(Context& context) const { return row_count.read(context, indices.height()); }
};

/// Borrowed matches from anywhere, on the host or on the context's device.
struct MatchesView {
  // NOLINTNEXTLINE(google-explicit-constructor): matches go wherever a view of them does.
  MatchesView(const Matches& matches) : indices(matches.indices), row_count(matches.row_count) {}
  explicit MatchesView(ImageView pairs, RowCount count = {}) : indices(pairs), row_count(std::move(count)) {}

  ImageView indices;
  RowCount row_count;
};

}  // namespace vergence
