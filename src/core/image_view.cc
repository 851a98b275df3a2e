#include "vergence/image_view.h"

#include <fmt/core.h>

#include <array>

#include "core/sizes.h"
#include "core/view_checks.h"
#include "vergence/error.h"

namespace vergence {
namespace {

struct ElementInfo {
  std::string_view name;
  std::size_t size;
};

ElementInfo info_of(ElementType type) {
  static constexpr std::array<ElementInfo, 8> in_enum_order{
      {{"u8", 1}, {"u16", 2}, {"i16", 2}, {"i32", 4}, {"u32", 4}, {"i64", 8}, {"f32", 4}, {"f64", 8}}};
  const auto index = static_cast<std::size_t>(type);
  if (index >= in_enum_order.size()) throw InvalidType(fmt::format("{} is not an element type", index));
  return in_enum_order[index];
}

}  // namespace

std::size_t element_size(ElementType type) { return info_of(type).size; }

std::string_view to_string(ElementType type) { return info_of(type).name; }

std::string to_string(const Shape& shape) {
  std::string text = fmt::format("{}x{}", shape.width, shape.height);
  if (shape.channels != 1) text += fmt::format("x{}", shape.channels);
  if (shape.batch != 1) text += fmt::format(" (batch of {})", shape.batch);
  return text;
}

Strides detail::interleaved_strides(const Shape& shape, ElementType type, std::int64_t pitch) {
  check_shape(shape, type, "image: the shape");
  const auto element = static_cast<std::int64_t>(element_size(type));
  const std::int64_t pixel = saturating_product({element, shape.channels});
  const std::int64_t row_bytes = saturating_product({pixel, shape.width});
  if (pitch == 0) pitch = row_bytes;
  if (pitch > -row_bytes && pitch < row_bytes) {
    throw InvalidArgument(fmt::format("image: the pitch is {}, but a row of {} {} takes {} bytes", pitch,
                                      to_string(shape), to_string(type), row_bytes));
  }
  Strides strides{.row = pitch, .column = pixel, .channel = element};
  std::int64_t total = 0;
  if (__builtin_mul_overflow(pitch, shape.height, &strides.batch) ||
      __builtin_mul_overflow(strides.batch, shape.batch, &total)) {
    throw InvalidArgument(
        fmt::format("image: {} with a pitch of {} must take less than 8 EiB", to_string(shape), pitch));
  }
  return strides;
}

void detail::check_region(const Shape& shape, const Region& region) {
  const auto fits = [](std::int64_t start, std::int64_t length, std::int64_t extent) {
    return start >= 0 && length >= 0 && start <= extent && length <= extent - start;
  };
  if (!fits(region.x, region.width, shape.width) || !fits(region.y, region.height, shape.height)) {
    throw InvalidArgument(fmt::format("region: {}x{} at ({}, {}) must lie within the {}x{} image",
                                      region.width, region.height, region.x, region.y, shape.width,
                                      shape.height));
  }
}

}  // namespace vergence
