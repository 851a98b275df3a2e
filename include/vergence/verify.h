#pragma once

#include <cstdint>
#include <optional>

#include "vergence/keypoints.h"
#include "vergence/match.h"

namespace vergence {

enum class TwoViewModel {
  homography,   ///< A plane, or a camera that only turns: b ~ H a.
  fundamental,  ///< Any rigid scene: b' F a = 0.
};

struct VerifyOptions {
  TwoViewModel model = TwoViewModel::homography;
  /// The largest error of an inlier, in pixels: for a homography the distance from b to H a, by default 3,
  /// and for a fundamental matrix Sampson's distance, by default 1.
  std::optional<float> threshold{};
  std::uint64_t seed = 0;
  /// Sampling stops once a better model would have been found with this probability. Above 0, up to 1.
  double confidence = 0.999;
  /// The most samples to draw, from 1 to 10,000,000.
  int max_iterations = 100'000;
};

/// Tight images on the context's device. Where no model has more support than chance gives, all hold zeros.
struct Verification {
  /// 3x3, as OpenCV has it. A homography ends in 1 unless it sends the origin to infinity. A fundamental
  /// matrix has rank 2 and a Frobenius norm of 1.
  Image<double> model;
  Image<std::uint8_t> inliers;  ///< One wide, with a row for each match: 1 for an inlier, or else 0.
  Image<std::int32_t> indices;  ///< Two wide: the inliers' pairs, in order. Rows past `count` hold zeros.
  RowCount row_count;

  /// The number of inliers. Waits for the context's stream, and throws InvalidArgument if a matched point was
  /// NaN or infinite, or an index out of range.
  std::int64_t count(Context& context) const { return row_count.read(context, indices.height()); }

  // NOLINTNEXTLINE(google-explicit-constructor): the inliers go wherever a view of matches does.
  operator MatchesView() const { return MatchesView(indices, row_count); }
};

/// Finds the model that most matches agree with, and those matches. The keypoints need only `xy`.
Verification verify(Context& context, const KeypointsView& a, const KeypointsView& b,
                    const MatchesView& matches, const VerifyOptions& options = {});

/// For two f32 tables, two wide, whose rows correspond. Both of an inlier's indices are its row.
Verification verify(Context& context, const ImageView& a, const ImageView& b,
                    const VerifyOptions& options = {});

}  // namespace vergence
