#pragma once

#include <cstddef>

#include "core/plane.h"
#include "vergence/image_view.h"

namespace vergence {

/// A caller's picture, as kernels take it.
struct Picture {
  Plane<const std::byte> rows;
  int channels = 1;
  bool is_16_bit = false;
};

/// Of a view with plain rows of u8 or u16.
inline Picture picture_of(const ImageView& view) {
  return {
      {view.data, static_cast<int>(view.shape.width), static_cast<int>(view.shape.height), view.strides.row},
      static_cast<int>(view.shape.channels),
      view.type == ElementType::u16};
}

}  // namespace vergence
