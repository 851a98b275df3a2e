#pragma once

#include <cstdint>

#include "vergence/context.h"
#include "vergence/image.h"

namespace vergence {

/// What was wrong with the data that a result was made from. Such a result has no rows.
enum class DataFault : std::int32_t { none, image, keypoint, descriptor, match };

struct Tally {
  std::int32_t rows;
  DataFault fault;
};

/// How many of a result's rows are in use. It lies on the device, so that further work can be queued without
/// waiting for it. Copies share it.
class RowCount {
 public:
  /// No count: every row is in use.
  RowCount() = default;
  /// For an operation to fill in.
  explicit RowCount(Context& context) : tally_(context.allocate(sizeof(Tally))) {}

  /// Waits for the context's stream, and throws InvalidArgument for a fault. Without a count it gives
  /// `capacity`.
  std::int64_t read(Context& context, std::int64_t capacity) const;

  /// For kernels. It is null without a count.
  Tally* queued() const { return static_cast<Tally*>(tally_.data()); }
  Device device() const { return tally_.device(); }

 private:
  Buffer tally_;
};

/// Borrowed keypoints from anywhere, on the host or on the context's device, in any layout. The members are
/// as those of `Keypoints`. Each operation says which it needs, and the others may be left empty.
struct KeypointsView {
  ImageView xy{};
  ImageView size{};
  ImageView angle{};
  ImageView octave{};
  ImageView sign{};
  ImageView descriptors{};
  RowCount row_count{};
};

/// Tight images on the context's device, with a row for each keypoint. Rows past `count` hold zeros.
struct Keypoints {
  Image<float> xy;             ///< Two wide.
  Image<float> size;           ///< The side of the filter that responds most, in pixels.
  Image<float> angle;          ///< In degrees from the x axis towards the y axis, from 0 to below 360.
  Image<float> response;       ///< The determinant of the Hessian.
  Image<float> covariance;     ///< Four wide: xx, xy, yx and yy of the position, in pixels squared.
  Image<std::int32_t> octave;  ///< From 0.
  Image<std::int32_t> sign;    ///< Of the Laplacian: 1 for a dark blob, and -1 for a bright one.
  Image<float> descriptors;    ///< As wide as a descriptor is long.
  RowCount row_count;

  /// Waits for the context's stream, and throws InvalidArgument if the image held a NaN or an infinity.
  std::int64_t count(Context& context) const { return row_count.read(context, xy.height()); }

  // NOLINTNEXTLINE(google-explicit-constructor): keypoints go wherever a view of them does.
  operator KeypointsView() const { return {xy, size, angle, octave, sign, descriptors, row_count}; }
};

}  // namespace vergence
