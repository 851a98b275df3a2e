#pragma once

#include <utility>

#include "vergence/image_view.h"

namespace vergence::io {

/// EXIF orientations 5 to 8 store the picture's columns as rows.
inline Shape upright_shape(Shape stored, int orientation) {
  if (orientation >= 5) std::swap(stored.width, stored.height);
  return stored;
}

/// The same pixels, with strides that walk them in upright order.
inline ImageView upright_view(ImageView view, int orientation) {
  view.shape = upright_shape(view.shape, orientation);
  if (orientation >= 5) std::swap(view.strides.row, view.strides.column);
  if (orientation == 2 || orientation == 3 || orientation == 6 || orientation == 7) {
    view.data += (view.shape.width - 1) * view.strides.column;
    view.strides.column = -view.strides.column;
  }
  if (orientation == 3 || orientation == 4 || orientation == 7 || orientation == 8) {
    view.data += (view.shape.height - 1) * view.strides.row;
    view.strides.row = -view.strides.row;
  }
  return view;
}

}  // namespace vergence::io
