#pragma once

#include <array>
#include <cstdint>

#include "vergence/image_view.h"

namespace vergence {

struct Axis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
};

/// Channel, column, row and batch, for code that treats them alike.
inline std::array<Axis, 4> axes_of(const ImageView& view) {
  return {{{view.shape.channels, view.strides.channel},
           {view.shape.width, view.strides.column},
           {view.shape.height, view.strides.row},
           {view.shape.batch, view.strides.batch}}};
}

}  // namespace vergence
