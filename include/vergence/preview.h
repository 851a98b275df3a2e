#pragma once

#include <cstdint>

#include "vergence/camera.h"
#include "vergence/context.h"
#include "vergence/image.h"
#include "vergence/keypoints.h"
#include "vergence/match.h"
#include "vergence/point_cloud.h"

namespace vergence {

/// An RGB picture, on the host, of a one-channel f32 disparity map on any device. It runs from dark blue
/// at the 1st percentile to pale yellow at the 99th; NaN and infinities are black.
Image<std::uint8_t> disparity_preview(Context& context, ImageView disparity);

/// A shaded 1600x1200 RGB picture, on the host, of a cloud on any device. It looks along a direction a little
/// aside from that of `pose`, without perspective, and frames all but the outermost points.
Image<std::uint8_t> cloud_preview(Context& context, const PointCloud& cloud, const Pose& pose = {});

/// An RGB picture, on the host, of an image and its keypoints, on any device. The image is u8, or else u16 or
/// f32 and shown from its 1st percentile to its 99th. A keypoint needs `xy`. Its circle is `size` across, has
/// a radius at its `angle`, and is blue for a dark blob, orange for a bright one, and green without a `sign`.
Image<std::uint8_t> keypoints_preview(Context& context, ImageView image, const KeypointsView& keypoints);

/// Two such images side by side, which may differ in size and type, with a line for each match.
Image<std::uint8_t> matches_preview(Context& context, ImageView image_a, ImageView image_b,
                                    const KeypointsView& a, const KeypointsView& b,
                                    const MatchesView& matches);

}  // namespace vergence
