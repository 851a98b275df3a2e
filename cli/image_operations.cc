#include "image_operations.h"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace vergence::cli {
namespace {

/// Whether the values, alpha aside, vary but span at most an eighth of their type.
template <class T>
bool uses_a_sliver(ImageView image) {
  constexpr int sliver = (1 << 8 * sizeof(T)) / 8;
  const std::int64_t channels = image.shape.channels;
  const std::int64_t colours = channels < 3 ? 1 : 3;
  T low = std::numeric_limits<T>::max();
  T high = std::numeric_limits<T>::min();
  for (std::int64_t y = 0; y < image.shape.height; ++y) {
    const auto* row = reinterpret_cast<const T*>(image.data + y * image.strides.row);
    for (std::int64_t colour = 0; colour < colours; ++colour) {
      for (std::int64_t index = colour; index < image.shape.width * channels; index += channels) {
        low = std::min(low, row[index]);
        high = std::max(high, row[index]);
      }
    }
    if (high - low >= sliver) return false;
  }
  return high > low;
}

std::optional<std::string> advise_on_range(ImageView image) {
  const bool is_narrow = (image.type == ElementType::u8 && uses_a_sliver<std::uint8_t>(image)) ||
                         (image.type == ElementType::u16 && uses_a_sliver<std::uint16_t>(image)) ||
                         (image.type == ElementType::i16 && uses_a_sliver<std::int16_t>(image));
  if (!is_narrow) return std::nullopt;
  return "the values span only a sliver of " + std::string(to_string(image.type)) +
         ", so the result may be flat; try --range auto";
}

}  // namespace

ImageOperation flip_operation(FlipAxis axis) {
  return {PixelChange::mirrored, [axis](Context& context, ImageView image, MutableImageView out) {
            flip(context, image, out, {axis});
          }};
}

ImageOperation transpose_operation() {
  return {PixelChange::transposed,
          [](Context& context, ImageView image, MutableImageView out) { transpose(context, image, out); }};
}

ImageOperation rotate_operation(int quarter_turns) {
  if (quarter_turns == 2) return flip_operation(FlipAxis::both);
  return {PixelChange::transposed, [quarter_turns](Context& context, ImageView image, MutableImageView out) {
            rotate90(context, image, out, {quarter_turns});
          }};
}

ImageOperation clahe_operation(const ClaheOptions& options) {
  return {PixelChange::values,
          [options](Context& context, ImageView image, MutableImageView out) {
            clahe(context, image, out, options);
          },
          options.range ? nullptr : advise_on_range};
}

}  // namespace vergence::cli
