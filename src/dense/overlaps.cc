#include "dense/overlaps.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "dense/source_ranking.h"

namespace vergence::reconstruction {
namespace {

using Eigen::Vector3d;

constexpr double degree = std::numbers::pi / 180;
/// Bounds the time that long tracks take.
constexpr std::size_t most_sampled_points = 4096;

auto vector_of(const std::array<double, 3>& values) { return Vector3d::Map(values.data()); }

auto rotation_of(const Pose& pose) {
  return Eigen::Matrix<double, 3, 3, Eigen::RowMajor>::Map(pose.rotation.data());
}

}  // namespace

double Overlap::distance() const { return vector_of(baseline).norm(); }

Overlaps::Overlaps(const io::SparseModel& model) : model_(model), points_seen_(model.views.size()) {
  for (const io::SparseView& view : model.views) {
    const Pose& pose = view.camera.pose;
    Vector3d::Map(centres_.emplace_back().data()) =
        -rotation_of(pose).transpose() * vector_of(pose.translation);
  }
  for (std::uint32_t point = 0; point < model.points.positions.size(); ++point) {
    if (!vector_of(model.points.positions[point]).allFinite()) continue;
    for (const std::uint32_t view : model.points.track(point)) points_seen_[view].push_back(point);
  }
}

std::vector<Overlap> Overlaps::of(int view, std::span<const int> others, double least_degrees) const {
  const Camera& camera = model_.views[view].camera;
  std::vector<Overlap> overlaps;
  std::vector<int> places(model_.views.size(), -1);
  for (const int other : others) {
    if (other == view || places[other] >= 0) continue;
    places[other] = static_cast<int>(overlaps.size());
    Vector3d::Map(overlaps.emplace_back(other).baseline.data()) =
        rotation_of(camera.pose) * (vector_of(centres_[other]) - vector_of(centres_[view]));
  }

  const std::vector<std::uint32_t>& points = points_seen_[view];
  for (std::size_t index = 0; index < points.size(); index += 1 + points.size() / most_sampled_points) {
    const Vector3d position = vector_of(model_.points.positions[points[index]]);
    const Vector3d ray = position - vector_of(centres_[view]);
    const double length = ray.norm();
    for (const std::uint32_t other : model_.points.track(points[index])) {
      if (places[other] < 0) continue;
      const Vector3d other_ray = position - vector_of(centres_[other]);
      const double other_length = other_ray.norm();
      const double cosine = ray.dot(other_ray) / (length * other_length);
      if (!std::isfinite(cosine)) continue;
      const double degrees = std::acos(std::clamp(cosine, -1.0, 1.0)) / degree;
      const double magnification =
          model_.views[other].camera.intrinsics.fx * length / (camera.intrinsics.fx * other_length);
      Overlap& overlap = overlaps[places[other]];
      ++overlap.shared;
      overlap.triangulated += degrees >= least_degrees ? 1 : 0;
      overlap.merit += point_merit(degrees, magnification);
    }
  }
  return overlaps;
}

std::optional<DepthRange> Overlaps::depth_range(int view) const {
  const Vector3d ahead = rotation_of(model_.views[view].camera.pose).row(2);
  std::vector<double> depths;
  for (const std::uint32_t point : points_seen_[view]) {
    const double depth = ahead.dot(vector_of(model_.points.positions[point]) - vector_of(centres_[view]));
    if (depth > 0) depths.push_back(depth);
  }
  if (depths.empty()) return std::nullopt;
  std::ranges::sort(depths);
  const std::size_t strays = depths.size() / 100;
  // A background has few points, and takes up little of a search in inverse depth.
  return DepthRange{0.75 * depths[strays], 2.5 * depths[depths.size() - 1 - strays]};
}

std::vector<int> Overlaps::neighbours(int view, std::span<const int> others, int most) const {
  std::vector<Overlap> overlaps = of(view, others);
  const auto is_apart = [](const Overlap& overlap) { return overlap.shared == 0; };
  if (!std::ranges::all_of(overlaps, is_apart)) std::erase_if(overlaps, is_apart);
  std::ranges::stable_sort(
      overlaps, {}, [](const Overlap& overlap) { return std::pair(-overlap.shared, overlap.distance()); });
  std::vector<int> views(std::min<std::size_t>(overlaps.size(), most));
  std::transform(overlaps.begin(), overlaps.begin() + std::ssize(views), views.begin(),
                 std::mem_fn(&Overlap::view));
  return views;
}

}  // namespace vergence::reconstruction
