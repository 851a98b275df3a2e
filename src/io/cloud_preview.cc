#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/interruption.h"
#include "vergence/preview.h"

namespace vergence {
namespace {

constexpr std::int64_t preview_width = 1600;
constexpr std::int64_t preview_height = 1200;
constexpr std::uint8_t background = 32;
constexpr double degree = std::numbers::pi / 180;

/// From the camera's own place a cloud looks like the photograph, whatever its depths are.
Eigen::Matrix3d viewing_rotation(const Pose& pose) {
  const Eigen::Quaterniond turn = Eigen::AngleAxisd(10 * degree, Eigen::Vector3d::UnitX()) *
                                  Eigen::AngleAxisd(20 * degree, Eigen::Vector3d::UnitY());
  return turn.toRotationMatrix() * Eigen::Matrix<double, 3, 3, Eigen::RowMajor>::Map(pose.rotation.data());
}

struct Extent {
  double middle = 0;
  double length = 0;
};

/// Of nearly all points along `axis`, so that a few strays do not shrink the picture.
Extent extent_along(const Eigen::Vector3d& axis, const Image<double>& positions) {
  constexpr std::int64_t samples = 20'000;
  std::vector<double> values;
  for (std::int64_t point = 0; point < positions.height(); point += 1 + positions.height() / samples) {
    const double value = axis.dot(Eigen::Vector3d::Map(positions.row(point)));
    if (std::isfinite(value)) values.push_back(value);
  }
  if (values.empty()) return {};
  std::ranges::sort(values);
  const std::size_t strays = values.size() / 100;
  const double low = values[strays];
  const double high = values[values.size() - 1 - strays];
  return {std::midpoint(low, high), high - low};
}

}  // namespace

Image<std::uint8_t> cloud_preview(Context& context, const PointCloud& cloud, const Pose& pose) {
  Image<std::uint8_t> picture(context, {preview_width, preview_height, 3}, {.memory = Memory::host});
  std::fill_n(picture.data(), preview_height * picture.pitch(), background);
  if (cloud.size() == 0) return picture;
  const Image<double> positions = to_host(context, cloud.positions);
  const Image<float> normals = to_host(context, cloud.normals);
  const Image<std::uint8_t> colours = to_host(context, cloud.colours);

  const Eigen::Matrix3d rotation = viewing_rotation(pose);
  const Eigen::Vector3d ahead = rotation.row(2);
  const Extent across = extent_along(rotation.row(0), positions);
  const Extent down = extent_along(rotation.row(1), positions);
  const double fit = std::max(across.length / preview_width, down.length / preview_height);
  const double scale = fit > 0 ? 0.85 / fit : 1;
  // Squares of this side about cover the surfaces.
  const double pixels_per_point = across.length * down.length * scale * scale / cloud.size();
  const auto side =
      static_cast<std::int64_t>(std::clamp(std::ceil(1.3 * std::sqrt(pixels_per_point)), 1.0, 24.0));

  std::vector<double> nearest(preview_width * preview_height, std::numeric_limits<double>::infinity());
  for (std::int64_t point = 0; point < cloud.size(); ++point) {
    if (point % (1 << 20) == 0) stop_if_asked(context);
    const double facing = -ahead.dot(Eigen::Vector3f::Map(normals.row(point)).cast<double>());
    const Eigen::Vector3d seen = rotation * Eigen::Vector3d::Map(positions.row(point));
    const double left = (seen.x() - across.middle) * scale + 0.5 * (preview_width - side);
    const double top = (seen.y() - down.middle) * scale + 0.5 * (preview_height - side);
    const bool inside = left >= 0 && top >= 0 && left + side <= preview_width && top + side <= preview_height;
    // Leaving out the backs of surfaces opens up a room that is seen from outside.
    if (!inside || !(facing > 0)) continue;
    const double light = 0.45 + 0.55 * std::min(facing, 1.0);
    const auto first = static_cast<std::int64_t>(top) * preview_width + static_cast<std::int64_t>(left);
    for (std::int64_t row = first; row < first + side * preview_width; row += preview_width) {
      for (std::int64_t pixel = row; pixel < row + side; ++pixel) {
        if (seen.z() >= nearest[pixel]) continue;
        nearest[pixel] = seen.z();
        std::transform(colours.row(point), colours.row(point) + 3, picture.data() + 3 * pixel,
                       [&](std::uint8_t value) { return static_cast<std::uint8_t>(value * light); });
      }
    }
  }
  return picture;
}

}  // namespace vergence
