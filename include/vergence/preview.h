#pragma once

#include <cstdint>

#include "vergence/context.h"
#include "vergence/image.h"

namespace vergence {

/// An RGB picture, on the host, of a one-channel f32 disparity map on any device. It runs from dark blue
/// at the 1st percentile to pale yellow at the 99th; NaN and infinities are black.
Image<std::uint8_t> disparity_preview(Context& context, ImageView disparity);

}  // namespace vergence
