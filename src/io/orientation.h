#pragma once

#include <utility>

#include "vergence/image.h"

namespace vergence::io {

/// EXIF orientations 5 to 8 store the picture's columns as rows.
inline Shape upright_shape(Shape stored, int orientation) {
  if (orientation >= 5) std::swap(stored.width, stored.height);
  return stored;
}

/// Of a host image stored in this EXIF orientation.
AnyImage turn_upright(Context& context, AnyImage stored, int orientation);

}  // namespace vergence::io
