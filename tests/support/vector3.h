// The little geometry that rendering and scoring need.
#pragma once

#include <cmath>
#include <numbers>

#include "vergence/camera.h"

namespace vergence::test {

inline constexpr double degree = std::numbers::pi / 180;

struct Vector3 {
  double x = 0;
  double y = 0;
  double z = 0;
};

constexpr Vector3 operator+(const Vector3& a, const Vector3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
constexpr Vector3 operator-(const Vector3& a, const Vector3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
constexpr Vector3 operator*(double s, const Vector3& a) { return {s * a.x, s * a.y, s * a.z}; }
constexpr double dot(const Vector3& a, const Vector3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
constexpr Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
inline double length(const Vector3& a) { return std::sqrt(dot(a, a)); }
inline Vector3 unit(const Vector3& a) { return (1 / length(a)) * a; }

inline double degrees_between(const Vector3& a, const Vector3& b) {
  return std::atan2(length(cross(a, b)), dot(a, b)) / degree;
}

/// From three consecutive numbers.
template <class T>
constexpr Vector3 vector_at(const T* xyz) {
  return {xyz[0], xyz[1], xyz[2]};
}

constexpr Vector3 direction_in_camera(const Pose& pose, const Vector3& direction) {
  const double* r = pose.rotation.data();
  return {dot(vector_at(r), direction), dot(vector_at(r + 3), direction), dot(vector_at(r + 6), direction)};
}

constexpr Vector3 direction_in_world(const Pose& pose, const Vector3& direction) {
  const double* r = pose.rotation.data();
  return direction.x * vector_at(r) + direction.y * vector_at(r + 3) + direction.z * vector_at(r + 6);
}

constexpr Vector3 point_in_camera(const Pose& pose, const Vector3& point) {
  return direction_in_camera(pose, point) + vector_at(pose.translation.data());
}

constexpr Vector3 centre_of(const Pose& pose) {
  return -1 * direction_in_world(pose, vector_at(pose.translation.data()));
}

/// The point of the world that pixel (x, y) shows at `depth`.
constexpr Vector3 back_project(const Camera& camera, double x, double y, double depth) {
  const Intrinsics& k = camera.intrinsics;
  const Vector3 point = depth * Vector3{(x - k.cx) / k.fx, (y - k.cy) / k.fy, 1};
  return direction_in_world(camera.pose, point - vector_at(camera.pose.translation.data()));
}

}  // namespace vergence::test
