// Flips, transposes and quarter turns, of any element type, channel count, layout and batch.
//
// Each comes in two forms. One returns a new, interleaved image on the context's device. The other fills
// `out`, which may have any layout, may be on the host, and must not overlap the image.
#pragma once

#include <cstdint>

#include "vergence/context.h"
#include "vergence/image.h"

namespace vergence {

enum class FlipAxis : std::uint8_t {
  horizontal,  ///< Left and right change places.
  vertical,    ///< Top and bottom change places.
  both,
};

struct FlipOptions {
  FlipAxis axis = FlipAxis::horizontal;
};

struct RotateOptions {
  /// Quarter turns, counter-clockwise. Any number will do; negative ones turn clockwise.
  int k = 1;
};

AnyImage flip(Context& context, ImageView image, const FlipOptions& options = {});
/// `out` may also be exactly `image`, which is then flipped in place.
void flip(Context& context, ImageView image, MutableImageView out, const FlipOptions& options = {});

/// Rows become columns.
AnyImage transpose(Context& context, ImageView image);
void transpose(Context& context, ImageView image, MutableImageView out);

AnyImage rotate90(Context& context, ImageView image, const RotateOptions& options = {});
void rotate90(Context& context, ImageView image, MutableImageView out, const RotateOptions& options = {});

}  // namespace vergence
