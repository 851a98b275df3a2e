#pragma once

#include <cstdint>
#include <optional>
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

struct MatchOptions {
  /// A match is kept if its distance is below this times the next nearest's, or if there is no next nearest.
  /// Above 0, and at most 1. `std::nullopt` keeps every row.
  std::optional<float> ratio = 0.8F;
  /// Keeps a match only if the first set's row is also the nearest to the second's. It doubles the time.
  bool cross_check = false;
};

/// Finds the two nearest rows of `b` for each row of `a`, exactly as brute force would. Ties go to the lower
/// index. Both are f32 tables of one width, with a descriptor in each row.
Matches match(Context& context, ImageView a, ImageView b, const MatchOptions& options = {});

/// The same for the descriptors of the keypoints in use.
Matches match(Context& context, const KeypointsView& a, const KeypointsView& b,
              const MatchOptions& options = {});

struct StereoMatchOptions {
  /// The least disparity, which is the left x less the right x, in pixels. It may be negative.
  float min_disparity = 0;
  /// Disparities lie below it.
  std::optional<float> max_disparity{};
  /// How far y may differ, in pixels. It doubles with each octave of the coarser keypoint.
  float row_tolerance = 2;
  /// The most that the larger size may be, as a multiple of the smaller. At least 1, and may be infinite.
  float max_size_ratio = 1.5F;
  std::optional<float> ratio = 0.8F;  ///< As for `match`, among the keypoints that the rules above admit.
  bool cross_check = false;           ///< Likewise.
};

/// Matches the keypoints of a rectified pair along its rows. It needs `xy` and `descriptors`, and uses
/// `size`, `octave` and `sign`, which must be equal, where both sides give them.
Matches match_stereo(Context& context, const KeypointsView& left, const KeypointsView& right,
                     const StereoMatchOptions& options = {});

}  // namespace vergence
