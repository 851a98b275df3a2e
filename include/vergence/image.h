#pragma once

#include <cstdint>
#include <utility>

#include "vergence/context.h"
#include "vergence/image_view.h"

namespace vergence {

struct ImageOptions {
  Memory memory = Memory::device;
  bool pitched = false;  ///< Start each row on a multiple of 256 bytes.
};

/// Owns uninitialised pixels with interleaved channels, of a type known at run time.
class AnyImage {
 public:
  AnyImage() = default;
  AnyImage(Context& context, ElementType type, const Shape& shape, const ImageOptions& options = {});
  AnyImage(const AnyImage&) = delete;
  AnyImage& operator=(const AnyImage&) = delete;
  AnyImage(AnyImage&& other) noexcept
      : buffer_(std::move(other.buffer_)), view_(std::exchange(other.view_, {})) {}
  AnyImage& operator=(AnyImage&& other) noexcept {
    buffer_ = std::move(other.buffer_);
    view_ = std::exchange(other.view_, {});
    return *this;
  }
  ~AnyImage() = default;

  ElementType type() const { return view_.type; }
  Device device() const { return view_.device; }
  const Shape& shape() const { return view_.shape; }
  std::int64_t width() const { return view_.shape.width; }
  std::int64_t height() const { return view_.shape.height; }
  std::int64_t channels() const { return view_.shape.channels; }
  /// Bytes from one row to the next.
  std::int64_t pitch() const { return view_.strides.row; }

  ImageView view() const { return view_; }
  MutableImageView view() { return view_; }
  // NOLINTBEGIN(google-explicit-constructor): an image goes wherever a view does.
  operator ImageView() const { return view_; }
  operator MutableImageView() { return view_; }
  // NOLINTEND(google-explicit-constructor)

 private:
  Buffer buffer_;
  MutableImageView view_;
};

/// Owns uninitialised pixels of type `T`, on the host, pinned or on a GPU.
template <class T>
class Image : public AnyImage {
 public:
  Image() = default;
  Image(Context& context, const Shape& shape, const ImageOptions& options = {})
      : AnyImage(context, element_type_of<T>(), shape, options) {}

  T* data() { return row(0); }
  const T* data() const { return row(0); }
  T* row(std::int64_t y) { return reinterpret_cast<T*>(view().data + y * pitch()); }
  const T* row(std::int64_t y) const { return reinterpret_cast<const T*>(view().data + y * pitch()); }
};

/// Copies between views of one shape and type, whatever their devices and layouts.
/// A copy from or to host memory is complete on return; one within a GPU is queued.
void copy(Context& context, ImageView source, MutableImageView destination);

/// A copy of `source` in new memory.
AnyImage clone(Context& context, ImageView source, const ImageOptions& options = {});

/// A copy of `source` that the host can read.
template <class T>
Image<T> to_host(Context& context, const Image<T>& source) {
  Image<T> result(context, source.shape(), ImageOptions{Memory::host});
  copy(context, source, result);
  return result;
}

}  // namespace vergence
