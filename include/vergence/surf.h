#pragma once

#include <cstdint>
#include <optional>

#include "vergence/clahe.h"
#include "vergence/keypoints.h"

namespace vergence {

enum class Orientation : std::uint8_t {
  full,     ///< The strongest direction among the gradients.
  fast,     ///< That of their sum.
  upright,  ///< 0, for cameras that do not roll.
};

/// Grey levels run from 0 to 255, whatever the image's type.
struct DetectOptions {
  /// The strongest are kept. Results have this many rows.
  int max_keypoints = 2000;
  /// The response that a keypoint must exceed, in grey levels squared.
  float threshold = 10;
  /// Each has filters twice as large as the last. Those that the image is too small for are left out.
  int octaves = 4;
  /// An octave's filters, from 3 to 6. They are 9, 15, 21 and so on samples wide, and keypoints come from all
  /// but the outer two.
  int intervals = 4;
  /// The first octave starts with this filter instead: 3, 9, 15 and so on.
  int first_size = 3;
  /// The pixels between the first octave's samples.
  int step = 1;
  /// The weight of the mixed derivative. More suppresses more points along slanted edges.
  float edge_weight = 1;
  /// Up to 16x16 cells share `max_keypoints` evenly, and the others take what one cannot fill.
  Tiles grid{1, 1};
  /// A u8 image of the same size. No keypoint lies where it is 0.
  std::optional<ImageView> mask{};
  /// The standard deviation of the pixels' noise, in the image's own values. By default it is two grey
  /// levels. Only the covariances depend on it.
  std::optional<float> noise{};
};

struct DescribeOptions {
  /// 64 or 128.
  int length = 64;
  /// Cells overlap and fade towards their edges. Otherwise they are plain squares.
  bool weighted = true;
};

struct SurfOptions {
  DetectOptions detect{};
  Orientation orientation = Orientation::full;
  DescribeOptions describe{};
  /// The values that are black and white. By default 0 and 255 for u8, and otherwise the image's extremes.
  std::optional<ValueRange> range{};
};

/// Detects, orients and describes. The image is u8, u16 or f32, grey or RGB (alpha is ignored), on the host
/// or the device. Keypoints come cell by cell, and the strongest first.
Keypoints surf(Context& context, ImageView image, const SurfOptions& options = {});

/// Throws what `surf` would for these options, whatever the image.
void check_surf(const SurfOptions& options);

namespace detail {
struct SurfImageFacts;
}

/// An image's integral, on the context's device, for calling the stages one by one. They give `surf`'s bytes.
class SurfTable {
 public:
  SurfTable(Context& context, ImageView image, std::optional<ValueRange> range = {});

  /// It wraps, and is one wider and higher than the image.
  const Image<std::uint32_t>& sums() const { return sums_; }
  /// How many counts in `sums` make a grey level.
  int counts_per_level() const { return counts_per_level_; }
  /// On the device, and null for plain u8.
  const detail::SurfImageFacts* queued_facts() const {
    return static_cast<const detail::SurfImageFacts*>(facts_.data());
  }

 private:
  Image<std::uint32_t> sums_;
  int counts_per_level_ = 1;
  Buffer facts_;
};

/// Its angles are 0, and it has no descriptors.
Keypoints detect_keypoints(Context& context, const SurfTable& table, const DetectOptions& options = {});

/// A row for each keypoint that was given.
struct KeypointValues {
  Image<float> values;
  RowCount row_count;

  /// Waits for the context's stream, and throws InvalidArgument for a fault in the image or the keypoints.
  std::int64_t count(Context& context) const { return row_count.read(context, values.height()); }
};

/// The angles of keypoints that have `xy` and `size`.
KeypointValues orient_keypoints(Context& context, const SurfTable& table, const KeypointsView& keypoints,
                                Orientation orientation = Orientation::full);

/// The descriptors of keypoints that have `xy`, `size` and, unless they are upright, `angle`. A descriptor
/// has length 1, or is all zeros if its patch is flat or outside the image.
KeypointValues describe_keypoints(Context& context, const SurfTable& table, const KeypointsView& keypoints,
                                  const DescribeOptions& options = {});

}  // namespace vergence
