// The image and the output of an operation that writes one image from another.
#pragma once

#include <string_view>

#include "vergence/image.h"

namespace vergence {

/// Kernels count sides and planes in 31 bits.
void check_extents(std::string_view operation, ElementType type, const Shape& shape);
void check_image(const Context& context, std::string_view operation, const ImageView& image);

/// Checks that `out` has this type and shape, can be written, and shares no byte with `image`.
void check_output(const Context& context, std::string_view operation, const ImageView& out, ElementType type,
                  const Shape& shape, const ImageView& image);

/// Whether each channel has rows of its own.
bool is_planar(const ImageView& view);

/// What an operation's kernels can walk.
enum class Needs : std::uint8_t {
  nothing,
  aligned_elements,
  matching_rows,          ///< Aligned, adjacent pixels, with both views planar or both interleaved.
  matching_rows_or_same,  ///< The kernels can also write over the image, so one stand-in serves both.
};

/// The two views as kernels need them, on the context's device. Where the caller's will not do, pool memory
/// stands in for it.
class Operands {
 public:
  Operands(Context& context, const ImageView& image, const MutableImageView& out, Needs needs);
  /// For an operation that writes no image.
  Operands(Context& context, const ImageView& image, Needs needs);

  const ImageView& image() const { return image_; }
  const MutableImageView& out() const { return out_; }
  bool planar() const { return planar_; }

  /// Follows the kernels.
  void deliver(Context& context) const;

 private:
  bool planar_;
  ImageView image_;
  MutableImageView out_;
  MutableImageView callers_out_;
  Buffer staged_image_;
  Buffer staged_out_;
};

}  // namespace vergence
