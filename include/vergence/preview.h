#pragma once

#include <cstdint>

#include "vergence/camera.h"
#include "vergence/context.h"
#include "vergence/image.h"
#include "vergence/point_cloud.h"

namespace vergence {

/// An RGB picture, on the host, of a one-channel f32 disparity map on any device. It runs from dark blue
/// at the 1st percentile to pale yellow at the 99th; NaN and infinities are black.
Image<std::uint8_t> disparity_preview(Context& context, ImageView disparity);

/// A shaded 1600x1200 RGB picture, on the host, of a cloud on any device. It looks along a direction a little
/// aside from that of `pose`, without perspective, and frames all but the outermost points.
Image<std::uint8_t> cloud_preview(Context& context, const PointCloud& cloud, const Pose& pose = {});

}  // namespace vergence
