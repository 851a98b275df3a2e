#include "mvs/reconstruction.h"

#include <algorithm>
#include <cmath>

namespace vergence::test {
namespace {

bool have_same_bytes(std::span<const float> a, std::span<const float> b) {
  return std::ranges::equal(std::as_bytes(a), std::as_bytes(b));
}

}  // namespace

HostMaps::HostMaps(Context& context, const ViewMaps& maps)
    : size(maps.depth.shape()),
      depth(values_of(context, maps.depth)),
      normals(values_of(context, maps.normals)),
      intrinsics(maps.intrinsics) {}

std::int64_t HostMaps::depths() const {
  return std::ranges::count_if(depth, [](float z) { return !std::isnan(z); });
}

bool HostMaps::operator==(const HostMaps& other) const {
  return size == other.size && have_same_bytes(depth, other.depth) && have_same_bytes(normals, other.normals);
}

HostCloud::HostCloud(Context& context, const PointCloud& cloud)
    : positions(values_of(context, cloud.positions)),
      normals(values_of(context, cloud.normals)),
      colours(values_of(context, cloud.colours)),
      view_counts(values_of(context, cloud.view_counts)),
      view_indices(values_of(context, cloud.view_indices)) {}

std::vector<std::span<const std::int32_t>> HostCloud::tracks() const {
  std::vector<std::span<const std::int32_t>> all;
  std::span<const std::int32_t> rest = view_indices;
  for (const std::int32_t count : view_counts) {
    all.push_back(rest.first(count));
    rest = rest.subspan(count);
  }
  return all;
}

Reconstruction::Reconstruction(Context& context, const MvsResult& result)
    : cloud(context, result.cloud), rejections(result.rejections) {
  for (const ViewMaps& view : result.maps) maps.emplace_back(context, view);
}

std::int64_t Reconstruction::pixels() const {
  std::int64_t count = 0;
  for (const HostMaps& view : maps) count += std::ssize(view.depth);
  return count;
}

std::int64_t Reconstruction::depths() const {
  std::int64_t count = 0;
  for (const HostMaps& view : maps) count += view.depths();
  return count;
}

MapScore Reconstruction::score_maps(const RenderedScene& scene, double tolerance) const {
  std::vector<MapsToScore> all;
  all.reserve(maps.size());
  for (int i = 0; i < std::ssize(maps); ++i) all.push_back({i, maps[i].size, maps[i].depth, maps[i].normals});
  return test::score_maps(scene, all, tolerance);
}

bool Reconstruction::operator==(const Reconstruction& other) const {
  return maps == other.maps && cloud == other.cloud && to_string(rejections) == to_string(other.rejections);
}

}  // namespace vergence::test
