#include "vergence/integral.h"

#include <fmt/core.h>

#include <array>
#include <limits>

#include "core/sizes.h"
#include "core/view_checks.h"
#include "core/with_backend.h"
#include "imgproc/integral_stages.h"
#include "imgproc/operands.h"
#include "vergence/error.h"

namespace vergence {
namespace {

using enum ElementType;

Shape table_shape(const Shape& image) {
  return {image.width + 1, image.height + 1, image.channels, image.batch};
}

std::int64_t greatest_sum(ElementType type, const Shape& shape, bool squared) {
  const std::int64_t white = type == u8 ? 0xFF : 0xFFFF;
  return saturating_product({shape.width, shape.height, white, squared ? white : 1});
}

void fill_with_zeros(Context& context, const MutableImageView& table) {
  constexpr std::array<std::byte, sizeof(double)> zero{};
  copy(context, {zero.data(), table.type, Device::cpu(), table.shape, {}}, table);
}

void fill_table(Context& context, const ImageView& image, const MutableImageView& table, bool squared) {
  const Shape& shape = image.shape;
  if (tight_bytes(shape, image.type) == 0) return fill_with_zeros(context, table);
  const Operands operands(context, image, table, Needs::matching_rows);
  const bool planar = operands.planar();
  const integral_stages::Job job{.image_view = operands.image(),
                                 .image = {operands.image(), planar},
                                 .table = {operands.out(), planar},
                                 .table_type = table.type,
                                 .width = shape.width,
                                 .height = shape.height,
                                 .planes = shape.batch * (planar ? shape.channels : 1),
                                 .channels = planar ? 1 : static_cast<int>(shape.channels),
                                 .squared = squared};
  with_backend<integral_stages::Backend>(context, [&](auto backend) { backend.run(context, job); });
  operands.deliver(context);
}

}  // namespace

ElementType integral_type(ElementType type, const Shape& shape, const IntegralOptions& options) {
  if (type != u8 && type != u16 && type != f32) {
    throw InvalidType(fmt::format("integral: the image is {}, but must be u8, u16 or f32", to_string(type)));
  }
  check_shape(shape, type, "integral: the image");
  if (shape.channels > 4) {
    throw InvalidArgument(
        fmt::format("integral: the image has {} channels, but may have at most 4", shape.channels));
  }
  if (type == f32) {
    if (options.dtype.value_or(f64) == f64) return f64;
    throw InvalidType(
        fmt::format("integral: dtype is {}, but must be f64 for an f32 image", to_string(*options.dtype)));
  }
  const std::int64_t greatest = greatest_sum(type, shape, options.squared);
  const bool fits_32_bits = greatest <= std::numeric_limits<std::int32_t>::max();
  const ElementType table = options.dtype.value_or(fits_32_bits ? i32 : i64);
  if (table != i32 && table != u32 && table != i64) {
    throw InvalidType(fmt::format("integral: dtype is {}, but must be i32, u32 or i64 for a {} image",
                                  to_string(table), to_string(type)));
  }
  if ((table == i32 && !fits_32_bits) || (table == i64 && greatest == too_many_bytes)) {
    throw InvalidArgument(fmt::format(
        "integral: dtype is {}, which the sums of {} pixels of {} could overflow; use {}, or u32 "
        "for "
        "a table that wraps",
        to_string(table), to_string(shape), to_string(type), table == i32 ? "i64" : "smaller regions"));
  }
  return table;
}

AnyImage integral(Context& context, ImageView image, const IntegralOptions& options) {
  check_image(context, "integral", image);
  AnyImage table(context, integral_type(image.type, image.shape, options), table_shape(image.shape),
                 {Memory::result});
  fill_table(context, image, table, options.squared);
  return table;
}

void integral(Context& context, ImageView image, MutableImageView out, const IntegralOptions& options) {
  check_image(context, "integral", image);
  const ElementType type =
      integral_type(image.type, image.shape, {options.dtype.value_or(out.type), options.squared});
  check_output(context, "integral", out, type, table_shape(image.shape), image);
  fill_table(context, image, out, options.squared);
}

}  // namespace vergence
