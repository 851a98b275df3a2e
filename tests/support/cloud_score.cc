#include "support/cloud_score.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace vergence::test {
namespace {

bool is_measurable(const RenderedScene& scene, const Vector3& point) {
  return scene.observations(point).size() >= 3;
}

double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

NormalErrors summarise(std::vector<double> errors) {
  if (errors.empty()) return {};
  std::ranges::sort(errors);
  return {errors[errors.size() / 2], errors[errors.size() * 9 / 10]};
}

/// A normal that is no unit vector is as wrong as can be.
double normal_error(const Vector3& normal, const Vector3& truth) {
  return std::abs(length(normal) - 1) < 0.01 ? degrees_between(normal, truth) : 180;
}

/// Tells whether any point lies within `radius` of a place.
class PointGrid {
 public:
  explicit PointGrid(double radius) : radius_(radius) {}

  void add(const Vector3& point) { cells_[cell_of(point)].push_back(point); }

  bool has_point_near(const Vector3& place) const {
    // Cells are two radii wide, so the corners of the cube around the place reach all that matter.
    for (int corner = 0; corner < 8; ++corner) {
      const auto side = [&](int bit) { return (corner >> bit & 1) != 0 ? radius_ : -radius_; };
      const auto cell = cells_.find(cell_of(place + Vector3{side(0), side(1), side(2)}));
      const auto is_near = [&](const Vector3& point) { return length(point - place) <= radius_; };
      if (cell != cells_.end() && std::ranges::any_of(cell->second, is_near)) return true;
    }
    return false;
  }

 private:
  std::uint64_t cell_of(const Vector3& point) const {
    std::uint64_t key = 0;
    for (const double part : {point.x, point.y, point.z}) {
      key = key * 1'000'003 + static_cast<std::int64_t>(std::floor(part / (2 * radius_)));
    }
    return key;
  }

  double radius_;
  std::unordered_map<std::uint64_t, std::vector<Vector3>> cells_;
};

}  // namespace

MapScore score_maps(const RenderedScene& scene, std::span<const MapsToScore> maps, double tolerance) {
  double measurable = 0;
  double valid = 0;
  double right = 0;
  std::vector<double> normal_errors;
  for (const auto& [index, size, depths, normals] : maps) {
    const RenderedView& view = scene.views[index];
    const Camera camera{scaled(view.camera.intrinsics, share(size.width, view.shape.width),
                               share(size.height, view.shape.height)),
                        view.camera.pose};
    for (std::int64_t i = 0; i < size.width * size.height; ++i) {
      const std::int64_t row = i / size.width;
      const Vector3 point = scene.point_seen(camera, i % size.width, row);
      if (!is_measurable(scene, point)) continue;
      ++measurable;
      if (!std::isfinite(depths[i]) || depths[i] <= 0) continue;
      ++valid;
      if (std::abs(depths[i] / point_in_camera(camera.pose, point).z - 1) > tolerance) continue;
      ++right;
      if (normals.empty()) continue;
      const Vector3 normal = direction_in_world(camera.pose, vector_at(&normals[3 * i]));
      normal_errors.push_back(normal_error(normal, scene.nearest_surface(point).normal));
    }
  }
  return {share(right, measurable), share(right, valid), summarise(std::move(normal_errors))};
}

CloudScore score_cloud(const RenderedScene& scene, std::span<const double> positions,
                       std::span<const float> normals, double tolerance) {
  PointGrid grid(tolerance);
  std::vector<double> normal_errors;
  for (std::size_t i = 0; i < positions.size(); i += 3) {
    const Vector3 point = vector_at(&positions[i]);
    const NearestSurface surface = scene.nearest_surface(point);
    if (surface.distance > tolerance) continue;
    grid.add(point);
    normal_errors.push_back(normal_error(vector_at(&normals[i]), surface.normal));
  }
  double measurable = 0;
  double covered = 0;
  for (const RenderedView& view : scene.views) {
    for (std::int64_t y = 0; y < view.shape.height; ++y) {
      for (std::int64_t x = 0; x < view.shape.width; ++x) {
        const Vector3 point = view.point(x, y);
        if (!is_measurable(scene, point)) continue;
        ++measurable;
        covered += grid.has_point_near(point) ? 1 : 0;
      }
    }
  }
  const double accuracy = share(3.0 * normal_errors.size(), positions.size());
  return {accuracy, share(covered, measurable), summarise(std::move(normal_errors))};
}

}  // namespace vergence::test
