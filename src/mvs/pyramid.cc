#include "mvs/pyramid.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "core/rounding.h"
#include "core/rows.h"
#include "core/view_checks.h"
#include "core/zeros.h"
#include "mvs/fusion.h"
#include "vergence/error.h"

namespace vergence::multiview {
namespace {

/// Positions in a level, margins included, must fit in 16 bits with a sign.
constexpr std::int64_t longest_side = 32000;
constexpr int widest_vector = 16;

std::int64_t stride_of(const Extent& extent) { return round_up(extent.width, widest_vector) + 2 * margin; }

/// Sensors often fill a few bits of 16, and matching has only eight.
float stretching_gain(Context& context, const Picture& picture) {
  if (!picture.is_16_bit) return 1;
  Image<int> of_rows(context, {picture.rows.height, 1});
  run(context, FindBrightest{picture, of_rows.data()});
  const Image<int> on_host = to_host(context, of_rows);
  return 255.0F /
         static_cast<float>(std::max(255, std::ranges::max(std::span(on_host.data(), on_host.width()))));
}

}  // namespace

Extent extent_of(const Shape& size, int level) {
  return {divide_up(static_cast<int>(size.width), 1 << level),
          divide_up(static_cast<int>(size.height), 1 << level)};
}

std::int64_t padded_bytes(const Extent& extent) {
  return stride_of(extent) * (extent.height + 2 * margin) * 4;
}

void check_picture_shape(const Shape& shape, std::string_view name) {
  if (shape.batch != 1 || shape.channels < 1 || shape.channels > 4) {
    throw InvalidArgument(
        fmt::format("{} is {}; give one grey or RGB image, with or without alpha", name, to_string(shape)));
  }
  if (std::min(shape.width, shape.height) < 1 || std::max(shape.width, shape.height) > longest_side) {
    throw InvalidArgument(fmt::format("{} is {}x{}; each side must be 1 to {} pixels", name, shape.width,
                                      shape.height, longest_side));
  }
}

void check_picture(const Context& context, const ImageView& image, std::string_view name) {
  check_picture_shape(image.shape, name);
  check_view(context, image, name);
  if (image.type != ElementType::u8 && image.type != ElementType::u16) {
    throw InvalidType(fmt::format("{} has {} pixels; give u8 or u16", name, to_string(image.type)));
  }
}

PaddedPlanes::PaddedPlanes(Context& context, const Extent& extent, int count)
    : buffer_(allocate_zeros(context, count * padded_bytes(extent))), extent_(extent) {}

PaddedPlanes PaddedPlanes::clone(Context& context) const {
  PaddedPlanes result = *this;
  result.buffer_ = context.allocate(buffer_.size());
  const Shape rows{stride(), static_cast<std::int64_t>(buffer_.size()) / 4 / stride()};
  const auto words = [&](const Buffer& buffer) {
    return view_of(static_cast<float*>(buffer.data()), rows, buffer.device());
  };
  copy(context, words(buffer_), words(result.buffer_));
  return result;
}

void* PaddedPlanes::origin(int index) const {
  return static_cast<std::byte*>(buffer_.data()) + index * padded_bytes(extent_) +
         (stride() + 1) * margin * 4;
}

std::int64_t PaddedPlanes::stride() const { return stride_of(extent_); }

Pyramid::Pyramid(Context& context, const ImageView& image, const Shape& size, int levels) {
  for (int level = 0; level < levels; ++level) {
    levels_.emplace_back(context, extent_of(size, level), planes_per_level);
    if (level == 0) {
      const InputRows rows(context, image, "mvs: an image");
      const Picture picture = picture_of(rows.view());
      run(context, PackColours{picture, stretching_gain(context, picture), colours(0), margin});
    } else {
      run(context, HalveColours{colours(level - 1), colours(level)});
    }
    run(context, PackQuads{colours(level), quads(level)});
  }
}

Image<std::uint32_t> packed_colours(Context& context, ImageView image, const Shape& size) {
  check_picture(context, image, "mvs: an image");
  Image<std::uint32_t> colours(context, {size.width, size.height});
  const InputRows rows(context, image, "mvs: an image");
  // Not stretched, or each view would lend the cloud a brightness of its own.
  const float gain = image.type == ElementType::u16 ? 1.0F / 257 : 1;
  run(context, PackColours{picture_of(rows.view()), gain, plane_of(colours), 0});
  return colours;
}

}  // namespace vergence::multiview
