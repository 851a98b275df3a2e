#pragma once

#include <cstdint>
#include <optional>

#include "vergence/context.h"
#include "vergence/image.h"

#ifdef __CUDACC__
#define VERGENCE_HOST_DEVICE __host__ __device__
#else
#define VERGENCE_HOST_DEVICE
#endif

namespace vergence {

struct IntegralOptions {
  /// The table's type. For u8 and u16 it is i32 by default where no sum can overflow, and otherwise i64; u32
  /// gives a table that wraps. For f32 it is f64.
  std::optional<ElementType> dtype{};
  /// Sum the squares of the values.
  bool squared = false;
};

/// A table one wider and one higher than `image`, which is u8, u16 or f32 with up to 4 channels. Its entry at
/// (x, y) is the sum of the pixels left of x and above y, for each channel.
AnyImage integral(Context& context, ImageView image, const IntegralOptions& options = {});

/// The same into `out`, whose type is then the table's. It may have any layout, and may be on the host.
void integral(Context& context, ImageView image, MutableImageView out, const IntegralOptions& options = {});

/// The type of the table for such an image. Throws what `integral` would for the image and the options.
ElementType integral_type(ElementType type, const Shape& shape, const IntegralOptions& options = {});

/// The sum of the pixels in `box`, from a table of `Sum`s in memory that the calling code can read. With a
/// wrapping table it is right whenever the box's own sum is below 2^32. Nothing is checked.
template <class Sum>
VERGENCE_HOST_DEVICE Sum box_sum(const ImageView& table, const Region& box, std::int64_t channel = 0,
                                 std::int64_t image = 0) {
  const Strides& strides = table.strides;
  const std::byte* first = table.data + image * strides.batch + channel * strides.channel;
  const auto across = [&](std::int64_t y) {
    const std::byte* left = first + y * strides.row + box.x * strides.column;
    return *reinterpret_cast<const Sum*>(left + box.width * strides.column) -
           *reinterpret_cast<const Sum*>(left);
  };
  return across(box.y + box.height) - across(box.y);
}

}  // namespace vergence
