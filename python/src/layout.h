// How an array's axes correspond to an image's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string_view>

#include "core/sizes.h"
#include "vergence/image_view.h"

namespace vergence::python {

/// A letter for each axis, such as "NCHW".
using Layout = std::string_view;
using Extents = std::span<const std::int64_t>;

inline constexpr std::size_t most_axes = 4;

constexpr std::int64_t Shape::* extent_along(char axis) {
  if (axis == 'H') return &Shape::height;
  if (axis == 'W') return &Shape::width;
  return axis == 'C' ? &Shape::channels : &Shape::batch;
}

constexpr std::int64_t Strides::* stride_along(char axis) {
  if (axis == 'H') return &Strides::row;
  if (axis == 'W') return &Strides::column;
  return axis == 'C' ? &Strides::channel : &Strides::batch;
}

constexpr Layout usual_layout(const Shape& shape) { return shape.channels == 1 ? "HW" : "HWC"; }

/// Of a C-contiguous array. `unit` is the size of an element.
inline Strides tight_strides(const Shape& shape, Layout layout, std::int64_t unit) {
  Strides strides{.column = unit, .channel = unit};
  for (auto axis = layout.rbegin(); axis != layout.rend(); ++axis) {
    strides.*stride_along(*axis) = unit;
    unit = saturating_product({unit, std::max<std::int64_t>(shape.*extent_along(*axis), 1)});
  }
  return strides;
}

/// `layout`, with the channels moved to where `view` has them in memory: interleaved or in planes.
inline Layout layout_in_memory(const ImageView& view, Layout layout) {
  const auto& [width, height, channels, batch] = view.shape;
  if (channels <= 1 || width == 0 || height == 0 || batch == 0) return layout;
  // The stride of an axis of length 1 means nothing, nor does a broadcast's.
  const std::int64_t pixel = std::abs(width > 1 ? view.strides.column : height > 1 ? view.strides.row : 0);
  const std::int64_t channel = std::abs(view.strides.channel);
  if (pixel == 0 || channel == 0) return layout;
  const Layout batched = channel < pixel ? "NHWC" : "NCHW";
  return batched.substr(batched.size() - layout.size());
}

/// An array without gaps.
struct DenseArray {
  ElementType type = ElementType::u8;
  Shape shape;
  Layout layout = usual_layout(shape);
  Layout in_memory = layout;  ///< The same axes, from the longest stride to the shortest.

  MutableImageView view(std::byte* data, Device device) const {
    return {data, type, device, shape,
            tight_strides(shape, in_memory, static_cast<std::int64_t>(element_size(type)))};
  }
};

}  // namespace vergence::python
