// Layouts that array libraries can produce: any axis order, steps, padding, reversal and misalignment.
#pragma once

#include <algorithm>
#include <array>
#include <random>
#include <vector>

#include "vergence/image_view.h"

namespace vergence::test {

inline std::int64_t between(std::mt19937& random, std::int64_t low, std::int64_t high) {
  return std::uniform_int_distribution<std::int64_t>(low, high)(random);
}

inline bool one_in(std::mt19937& random, int chances) { return between(random, 1, chances) == 1; }

struct Layout {
  ElementType type = ElementType::u8;
  Shape shape;
  Strides strides;
  std::int64_t origin = 0;  ///< Where the first element lies in the buffer.
  std::int64_t buffer_bytes = 0;

  MutableImageView view(void* buffer, Device device = Device::cpu()) const {
    return {buffer != nullptr ? static_cast<std::byte*>(buffer) + origin : nullptr, type, device, shape,
            strides};
  }

  /// Where each byte of each element lies in the buffer, in interleaved order.
  std::vector<std::int64_t> byte_offsets() const {
    std::vector<std::int64_t> offsets;
    for (std::int64_t n = 0; n < shape.batch; ++n) {
      for (std::int64_t y = 0; y < shape.height; ++y) {
        for (std::int64_t x = 0; x < shape.width; ++x) {
          for (std::int64_t c = 0; c < shape.channels; ++c) {
            std::int64_t at =
                origin + n * strides.batch + y * strides.row + x * strides.column + c * strides.channel;
            for (std::size_t byte = 0; byte < element_size(type); ++byte) offsets.push_back(at++);
          }
        }
      }
    }
    return offsets;
  }
};

inline Layout random_layout(std::mt19937& random, ElementType type, const Shape& shape) {
  Layout layout{.type = type, .shape = shape, .strides = {}};
  std::array<std::pair<std::int64_t, std::int64_t*>, 4> axes{{{shape.channels, &layout.strides.channel},
                                                              {shape.width, &layout.strides.column},
                                                              {shape.height, &layout.strides.row},
                                                              {shape.batch, &layout.strides.batch}}};
  if (one_in(random, 3)) std::shuffle(axes.begin(), axes.end(), random);
  const auto element = static_cast<std::int64_t>(element_size(type));
  const std::int64_t unit = one_in(random, 4) ? 1 : element;
  const std::int64_t lead = one_in(random, 2) ? unit * between(random, 1, 5) : 0;
  layout.origin = lead;
  std::int64_t span = element;
  for (const auto& [extent, stride] : axes) {
    *stride = span + (one_in(random, 4) ? unit * between(random, 1, 9) : 0);
    span = *stride * extent;
    if (one_in(random, 6)) {
      layout.origin += *stride * (extent - 1);
      *stride = -*stride;
    }
  }
  layout.buffer_bytes = lead + span;
  return layout;
}

/// With a random type, and a random shape of at most `longest_side` each way.
inline Layout random_layout(std::mt19937& random, std::int64_t longest_side) {
  const auto type = static_cast<ElementType>(between(random, 0, static_cast<int>(ElementType::f64)));
  const auto extent = [&](std::int64_t most) { return one_in(random, 4) ? 1 : between(random, 1, most); };
  return random_layout(random, type, {extent(longest_side), extent(longest_side), extent(5), extent(3)});
}

}  // namespace vergence::test
