#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "vergence/device.h"

namespace vergence {

enum class ElementType : std::uint8_t { u8, u16, i16, i32, u32, i64, f32, f64 };

std::size_t element_size(ElementType type);
std::string_view to_string(ElementType type);

template <class T>
constexpr ElementType element_type_of() {
  using U = std::remove_const_t<T>;
  if constexpr (std::is_same_v<U, std::uint8_t>) {
    return ElementType::u8;
  } else if constexpr (std::is_same_v<U, std::uint16_t>) {
    return ElementType::u16;
  } else if constexpr (std::is_same_v<U, std::int16_t>) {
    return ElementType::i16;
  } else if constexpr (std::is_same_v<U, std::int32_t>) {
    return ElementType::i32;
  } else if constexpr (std::is_same_v<U, std::uint32_t>) {
    return ElementType::u32;
  } else if constexpr (std::is_same_v<U, std::int64_t>) {
    return ElementType::i64;
  } else if constexpr (std::is_same_v<U, float>) {
    return ElementType::f32;
  } else {
    static_assert(std::is_same_v<U, double>, "elements are u8, u16, i16, i32, u32, i64, f32 or f64");
    return ElementType::f64;
  }
}

struct Shape {
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::int64_t channels = 1;
  std::int64_t batch = 1;

  friend constexpr bool operator==(const Shape&, const Shape&) = default;
};

/// Such as "640x480" or "640x480x3".
std::string to_string(const Shape& shape);

/// Distances in bytes. They may be negative.
struct Strides {
  std::int64_t batch = 0;
  std::int64_t row = 0;
  std::int64_t column = 0;
  std::int64_t channel = 0;
};

struct Region {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
};

namespace detail {
Strides interleaved_strides(const Shape& shape, ElementType type, std::int64_t pitch);
void check_region(const Shape& shape, const Region& region);
}  // namespace detail

/// Borrowed pixels of any type and layout, on any device. `Byte` is `std::byte`, const or not.
template <class Byte>
struct BasicImageView {
  Byte* data = nullptr;
  ElementType type = ElementType::u8;
  Device device;
  Shape shape;
  Strides strides;

  /// The pixels inside `region`, which must lie within the image.
  BasicImageView region(const Region& region) const {
    detail::check_region(shape, region);
    return {data + region.y * strides.row + region.x * strides.column,
            type,
            device,
            {region.width, region.height, shape.channels, shape.batch},
            strides};
  }

  /// What can be written can be read.
  template <class Readable, class = std::enable_if_t<std::is_same_v<Readable, const Byte>>>
  operator BasicImageView<Readable>() const {  // NOLINT(google-explicit-constructor)
    return {data, type, device, shape, strides};
  }
};

using ImageView = BasicImageView<const std::byte>;
using MutableImageView = BasicImageView<std::byte>;

/// A view of a caller's buffer with interleaved channels. `pitch` is the bytes from row to row; 0 is tight.
template <class T>
auto view_of(T* data, const Shape& shape, Device device = Device::cpu(), std::int64_t pitch = 0) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  constexpr ElementType type = element_type_of<T>();
  return BasicImageView<Byte>{reinterpret_cast<Byte*>(data), type, device, shape,
                              detail::interleaved_strides(shape, type, pitch)};
}

}  // namespace vergence
