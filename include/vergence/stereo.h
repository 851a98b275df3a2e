#pragma once

#include <cstdint>
#include <optional>

#include "vergence/context.h"
#include "vergence/image.h"

namespace vergence {

enum class StereoPreset : std::uint8_t { fast, accurate };

struct StereoOptions {
  /// Disparities lie below this, in pixels. Without it, it is estimated from the pair, which synchronises.
  std::optional<int> max_disparity{};
  /// The least disparity, in pixels. It may be negative.
  int min_disparity = 0;
  StereoPreset preset = StereoPreset::accurate;
};

enum class RangeSource : std::uint8_t {
  given,
  estimated,
  assumed,  ///< The estimate found nothing that matches, so the pair may be swapped or not rectified.
};

/// Images of the left view's size, on the context's device.
struct StereoResult {
  /// Left x less right x, for every pixel.
  Image<float> disparity;
  /// From 0 to 1; 0 where the disparity was filled in, is doubtful, or lies at the near end of the range.
  Image<float> confidence;
  /// The range that was searched: from `min_disparity` to below `max_disparity`.
  int min_disparity = 0;
  int max_disparity = 0;
  RangeSource range_source = RangeSource::given;
};

/// Disparity from a rectified pair: u8 or u16, grey or RGB (alpha is ignored), on the host or the device.
StereoResult stereo(Context& context, ImageView left, ImageView right, const StereoOptions& options = {});

/// Throws what `stereo` would for these shapes and options, as far as that can be known without pixels.
void check_stereo(Context& context, const Shape& left, const Shape& right, const StereoOptions& options);

}  // namespace vergence
