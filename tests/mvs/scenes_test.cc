// Maps and clouds against the truth of rendered scenes.
#include <fmt/format.h>

#include "mvs/reconstruction.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(MvsScenes);

constexpr int width = 128;
constexpr int height = 96;
/// As a share of the depth. At this size that is a third of a pixel between neighbouring views.
constexpr double depth_tolerance = 0.02;
/// In pixels at the viewing distance.
constexpr double cloud_tolerance = 2;

/// Shares are the least accepted, and normal errors the greatest.
struct Bounds {
  double map_completeness;
  double map_precision;
  double cloud_completeness;
  double cloud_accuracy;
  NormalErrors cloud_normals;
};

void expect_maps_as_documented(const RenderedScene& scene, const Reconstruction& result) {
  for (std::size_t view = 0; view < result.maps.size(); ++view) {
    const HostMaps& maps = result.maps[view];
    const Camera at_origin{scene.views[view].camera.intrinsics, {}};
    ASSERT_EQ(maps.size, (Shape{scene.views[view].shape.width, scene.views[view].shape.height}));
    for (std::int64_t i = 0; i < std::ssize(maps.depth); ++i) {
      const auto [row, column] = std::div(i, maps.size.width);
      const Vector3 normal = vector_at(&maps.normals[3 * i]);
      const bool faces_the_camera = maps.depth[i] > 0 && std::abs(length(normal) - 1) < 1e-3 &&
                                    dot(normal, back_project(at_origin, column, row, 1)) < 0;
      ASSERT_TRUE(std::isnan(maps.depth[i]) ? length(normal) == 0 : faces_the_camera) << view << ", " << i;
    }
  }
}

void expect_quality(Context& context, SceneKind kind, MvsPreset preset, const Bounds& bounds) {
  const RenderedScene scene(kind, width, height);
  const Reconstruction result(context, views_of(scene), {.patch_match = {.preset = preset}});
  const MapScore maps = result.score_maps(scene, depth_tolerance);
  const CloudScore cloud = result.cloud.score(scene, cloud_tolerance * scene.pixel_size());
  fmt::print(
      "maps: {:.3f} complete, {:.3f} precise; cloud: {:.3f} complete, {:.3f} accurate, normals {:.1f}, "
      "{:.1f}\n",
      maps.completeness, maps.precision, cloud.completeness, cloud.accuracy, cloud.normals.median,
      cloud.normals.percentile_90);
  EXPECT_GE(maps.completeness, bounds.map_completeness);
  EXPECT_GE(maps.precision, bounds.map_precision);
  EXPECT_LE(maps.normals.median, 1.25 * bounds.cloud_normals.median);
  EXPECT_GE(cloud.completeness, bounds.cloud_completeness);
  EXPECT_GE(cloud.accuracy, bounds.cloud_accuracy);
  EXPECT_LE(cloud.normals.median, bounds.cloud_normals.median);
  EXPECT_LE(cloud.normals.percentile_90, bounds.cloud_normals.percentile_90);
  EXPECT_LE(2 * result.cloud.size(), result.depths());
  expect_maps_as_documented(scene, result);
}

using enum SceneKind;
constexpr MvsPreset accurate = MvsPreset::accurate;

TEST_P(MvsScenes, Textured) {
  expect_quality(context(), textured, accurate, {0.95, 0.97, 0.95, 0.995, {1, 7}});
}

TEST_P(MvsScenes, TexturedWithTheFastPreset) {
  expect_quality(context(), textured, MvsPreset::fast, {0.95, 0.97, 0.95, 0.995, {1, 9}});
}

/// The walls touch texture only at the floor. Some wrong depths survive on them.
TEST_P(MvsScenes, BlankWalls) {
  expect_quality(context(), blank_walls, accurate, {0.57, 0.72, 0.57, 0.95, {1, 7}});
}

TEST_P(MvsScenes, ABlankWallBetweenTexturedStrips) {
  expect_quality(context(), framed_wall, accurate, {0.79, 0.89, 0.79, 0.98, {1.5, 11}});
}

TEST_P(MvsScenes, WideBaselines) {
  expect_quality(context(), wide_baselines, accurate, {0.9, 0.985, 0.96, 0.995, {0.6, 5}});
}

TEST_P(MvsScenes, RolledCameras) {
  expect_quality(context(), rolled_cameras, accurate, {0.95, 0.97, 0.95, 0.995, {1, 6}});
}

TEST_P(MvsScenes, Occlusion) {
  expect_quality(context(), occlusion, accurate, {0.89, 0.94, 0.91, 0.995, {2, 8}});
}

TEST_P(MvsScenes, ChangingExposure) {
  expect_quality(context(), changing_exposure, accurate, {0.95, 0.97, 0.95, 0.995, {1, 7}});
}

TEST(MvsScores, TellTheTruthFromAShiftedOrPartialCopy) {
  const RenderedScene scene = small_scene();
  const RenderedView& view = scene.views[1];
  std::vector<float> depth = view.depth;
  const std::array<MapsToScore, 1> maps{{{1, {view.shape.width, view.shape.height}, depth, view.normals}}};
  EXPECT_EQ(score_maps(scene, maps, 1e-5).completeness, 1);
  for (std::size_t i = 0; i < depth.size(); i += 4) {
    depth[i] *= 1.02F;
    depth[i + 1] = depth[i + 2] = std::nanf("");
  }
  EXPECT_NEAR(score_maps(scene, maps, 0.01).completeness, 0.25, 0.03);
  EXPECT_NEAR(score_maps(scene, maps, 0.01).precision, 0.5, 0.03);

  // On the floor with a normal 45 degrees off, and in mid-air.
  const std::array positions{0.0, -1.0, 0.0, 0.0, -1.0, 1.5};
  const std::array normals{0.7071F, 0.0F, 0.7071F, 0.0F, 0.0F, 1.0F};
  const CloudScore cloud = score_cloud(scene, positions, normals, 0.3);
  EXPECT_EQ(cloud.accuracy, 0.5);
  EXPECT_NEAR(cloud.completeness, 0.02, 0.015);
  EXPECT_NEAR(cloud.normals.median, 45, 0.01);
}

}  // namespace
}  // namespace vergence::test
