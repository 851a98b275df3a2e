#include "mvs/geometry.h"

#include <fmt/format.h>

#include <Eigen/Core>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <limits>

#include "vergence/error.h"

namespace vergence::multiview {
namespace {

using Matrix = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;
using Vector = Eigen::Vector3d;

Matrix rotation_of(const Pose& pose) { return Matrix(pose.rotation.data()); }
Vector translation_of(const Pose& pose) { return Vector(pose.translation.data()); }
Vector centre_of(const Pose& pose) { return -(rotation_of(pose).inverse() * translation_of(pose)); }
Matrix matrix_of(const Intrinsics& k) { return Matrix{{k.fx, 0, k.cx}, {0, k.fy, k.cy}, {0, 0, 1}}; }

template <class T, class Values>
auto array_of(const Values& values) {
  std::array<T, Values::SizeAtCompileTime> result{};
  std::copy_n(values.data(), result.size(), result.begin());
  return result;
}

}  // namespace

void check_camera(const Camera& camera, std::string_view name) {
  const Intrinsics& k = camera.intrinsics;
  if (!matrix_of(k).cast<float>().allFinite() || k.fx < 1e-3 || k.fy < 1e-3) {
    throw InvalidArgument(
        fmt::format("{} has the intrinsics fx {}, fy {}, cx {}, cy {}; all must be finite, and the focal "
                    "lengths positive",
                    name, k.fx, k.fy, k.cx, k.cy));
  }
  const Matrix rotation = rotation_of(camera.pose);
  if (!rotation.allFinite() || !translation_of(camera.pose).allFinite()) {
    throw InvalidArgument(fmt::format("{} has a pose that is not finite", name));
  }
  if (!(rotation * rotation.transpose()).isIdentity(1e-3) || rotation.determinant() < 0) {
    throw InvalidArgument(fmt::format(
        "{} has a pose whose matrix is not a rotation; it must be orthonormal, with determinant 1", name));
  }
}

Camera resampled(const Camera& camera, const Shape& from, const Shape& to) {
  if (from.width == to.width && from.height == to.height) return camera;
  return {scaled(camera.intrinsics, static_cast<double>(to.width) / static_cast<double>(from.width),
                 static_cast<double>(to.height) / static_cast<double>(from.height)),
          camera.pose};
}

Camera at_level(const Camera& camera, int level) {
  const double scale = std::ldexp(1.0, -level);
  return {scaled(camera.intrinsics, scale, scale), camera.pose};
}

Pinhole pinhole_of(const Intrinsics& k) {
  return {static_cast<float>(k.fx), static_cast<float>(k.fy), static_cast<float>(k.cx),
          static_cast<float>(k.cy)};
}

Pose relative_pose(const Pose& from, const Pose& to) {
  const Matrix rotation = rotation_of(to) * rotation_of(from).inverse();
  const Vector translation = translation_of(to) - rotation * translation_of(from);
  return {array_of<double>(rotation), array_of<double>(translation)};
}

SourceLink link_between(const Camera& reference, const Camera& source) {
  const Pose pose = relative_pose(reference.pose, source.pose);
  const Matrix infinite =
      matrix_of(source.intrinsics) * rotation_of(pose) * matrix_of(reference.intrinsics).inverse();
  const Vector shift = matrix_of(source.intrinsics) * translation_of(pose);
  const Vector epipole = matrix_of(reference.intrinsics) * -centre_of(pose);
  return {array_of<float>(infinite), array_of<float>(shift), array_of<float>(epipole), {}, {}, 0};
}

int level_difference(const Camera& reference, const Camera& source, double depth) {
  const Vector point(0, 0, depth);
  const double distance = (point - centre_of(relative_pose(reference.pose, source.pose))).norm();
  const double magnification = source.intrinsics.fx / reference.intrinsics.fx * depth / distance;
  // The depth is a rough one, so the scales must differ clearly.
  return std::ilogb(std::clamp(magnification * (magnification < 1 ? 1.8 : 1.1), 0.125, 8.0));
}

double baseline(const Pose& a, const Pose& b) { return (centre_of(a) - centre_of(b)).norm(); }

std::vector<int> likely_neighbours(std::span<const Camera> cameras, int view, int most) {
  constexpr double least_axis_cosine = 0.1;
  std::vector<std::pair<double, int>> ranked;
  const Pose& own = cameras[view].pose;
  for (int other = 0; other < std::ssize(cameras); ++other) {
    const Pose& pose = cameras[other].pose;
    const double cosine = rotation_of(own).row(2).dot(rotation_of(pose).row(2));
    const double distance = baseline(own, pose);
    // Two views from one place differ in their centres by rounding alone.
    if (cosine < least_axis_cosine || distance <= 1e-12 * translation_of(own).norm()) continue;
    ranked.emplace_back(distance / cosine, other);
  }
  std::ranges::sort(ranked);
  std::vector<int> neighbours;
  for (const auto& [cost, other] : ranked) {
    if (std::ssize(neighbours) < most) neighbours.push_back(other);
  }
  return neighbours;
}

DepthRange measurable_range(std::span<const Camera> cameras, int view, const Shape& size,
                            std::span<const int> sources) {
  double shortest = std::numeric_limits<double>::infinity();
  double longest = 0;
  for (const int source : sources) {
    const double length = baseline(cameras[view].pose, cameras[source].pose);
    if (length > 0) shortest = std::min(shortest, length);
    longest = std::max(longest, length);
  }
  if (longest == 0) return {1, 2};
  const double focal = cameras[view].intrinsics.fx;
  const double nearest =
      shortest * std::min(0.5, focal / static_cast<double>(std::max(size.width, size.height)));
  return {nearest, std::max(longest * focal, 4 * nearest)};
}

}  // namespace vergence::multiview
