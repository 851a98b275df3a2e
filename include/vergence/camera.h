#pragma once

#include <array>

namespace vergence {

/// An undistorted camera, in pixels. The centre of the top-left pixel is (0, 0).
struct Intrinsics {
  double fx = 0;
  double fy = 0;
  double cx = 0;
  double cy = 0;
};

/// Camera from world: the point p of the world is `rotation * p + translation` in the camera's frame, where
/// x points right, y down and z ahead.
struct Pose {
  std::array<double, 9> rotation{1, 0, 0, 0, 1, 0, 0, 0, 1};  ///< Row by row.
  std::array<double, 3> translation{};
};

struct Camera {
  Intrinsics intrinsics;
  Pose pose;
};

/// The intrinsics of the same picture, resampled to `x_scale` times its width and `y_scale` times its height.
constexpr Intrinsics scaled(const Intrinsics& k, double x_scale, double y_scale) {
  return {k.fx * x_scale, k.fy * y_scale, (k.cx + 0.5) * x_scale - 0.5, (k.cy + 0.5) * y_scale - 0.5};
}

}  // namespace vergence
