// The one place where a view of any layout becomes what kernels take.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/plane.h"
#include "vergence/image.h"

namespace vergence {

/// Whether a view has interleaved, aligned elements in contiguous rows that run forwards.
bool has_plain_rows(const ImageView& view);

namespace detail {
void check_plane(const ImageView& view, ElementType type, std::int64_t image);
}

/// One image of a view with plain rows, whose elements must be `T`s.
template <class T, class Byte>
Plane<T> plane_of(const BasicImageView<Byte>& view, std::int64_t image = 0) {
  detail::check_plane(view, element_type_of<T>(), image);
  return {reinterpret_cast<T*>(view.data + image * view.strides.batch), static_cast<int>(view.shape.width),
          static_cast<int>(view.shape.height), view.strides.row / static_cast<std::int64_t>(sizeof(T))};
}

template <class T>
Plane<T> plane_of(Image<T>& image) {
  return plane_of<T>(image.view());
}

template <class T>
Plane<const T> plane_of(const Image<T>& image) {
  return plane_of<const T>(image.view());
}

/// An operation's input as plain rows on the context's device: borrowed if it is that already, and
/// otherwise uploaded or repacked into pool memory.
class InputRows {
 public:
  /// `name` starts any error message, as in "stereo: the left image".
  InputRows(Context& context, const ImageView& source, std::string_view name);

  /// The pool memory that the constructor would keep.
  static std::int64_t bytes_needed(const Context& context, const ImageView& source);

  const ImageView& view() const { return view_; }

  template <class T>
  Plane<const T> plane(std::int64_t image = 0) const {
    return plane_of<const T>(view_, image);
  }

 private:
  AnyImage repacked_;
  ImageView view_;
};

}  // namespace vergence
