// The results of multi-view stereo on the host, and how good they are.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/cloud_score.h"
#include "support/scene_views.h"

namespace vergence::test {

template <class T>
std::vector<T> values_of(Context& context, const Image<T>& image) {
  std::vector<T> values(image.width() * image.height() * image.channels());
  if (!values.empty()) copy(context, image, view_of(values.data(), image.shape()));
  return values;
}

struct HostMaps {
  HostMaps(Context& context, const ViewMaps& maps);

  /// How many pixels have a depth.
  std::int64_t depths() const;
  /// Byte for byte, so NaN equals NaN.
  bool operator==(const HostMaps& other) const;

  Shape size;
  std::vector<float> depth;
  std::vector<float> normals;
  Intrinsics intrinsics;
};

struct HostCloud {
  HostCloud(Context& context, const PointCloud& cloud);

  std::int64_t size() const { return std::ssize(view_counts); }
  Vector3 position(std::int64_t point) const { return vector_at(&positions[3 * point]); }
  /// The views of each point.
  std::vector<std::span<const std::int32_t>> tracks() const;
  CloudScore score(const RenderedScene& scene, double tolerance) const {
    return score_cloud(scene, positions, normals, tolerance);
  }
  bool operator==(const HostCloud&) const = default;

  std::vector<double> positions;
  std::vector<float> normals;
  std::vector<std::uint8_t> colours;
  std::vector<std::int32_t> view_counts;
  std::vector<std::int32_t> view_indices;
};

struct Reconstruction {
  Reconstruction(Context& context, const MvsResult& result);
  Reconstruction(Context& context, std::span<const MvsView> views, const MvsOptions& options = {})
      : Reconstruction(context, mvs(context, views, options)) {}

  /// Over all maps.
  std::int64_t pixels() const;
  std::int64_t depths() const;
  MapScore score_maps(const RenderedScene& scene, double tolerance) const;
  bool operator==(const Reconstruction& other) const;

  std::vector<HostMaps> maps;
  HostCloud cloud;
  Rejections rejections;
};

/// For what does not need quality: CI also runs these tests under sanitizers.
inline RenderedScene small_scene(SceneKind kind = SceneKind::textured) { return {kind, 48, 36, 3}; }

inline constexpr MvsOptions fast{.patch_match = {.preset = MvsPreset::fast}};

}  // namespace vergence::test
