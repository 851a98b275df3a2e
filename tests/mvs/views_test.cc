// Views in unusual places, units and numbers, and those from which nothing can be measured.
#include <gmock/gmock.h>

#include <algorithm>

#include "mvs/reconstruction.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(MvsViews);

/// As a share of the depth. A small scene's pixel of parallax is 0.14.
constexpr double tolerance = 0.05;

/// Reconstructs the scene in a world whose points are `scale * point + shift`, and takes the result back.
Reconstruction reconstruct_moved(Context& context, const RenderedScene& scene, double scale,
                                 const Vector3& shift) {
  std::vector<MvsView> views = views_of(scene);
  for (MvsView& view : views) {
    Pose& pose = view.camera.pose;
    const Vector3 t = scale * vector_at(pose.translation.data()) - direction_in_camera(pose, shift);
    pose.translation = {t.x, t.y, t.z};
  }
  Reconstruction result(context, views, fast);
  for (HostMaps& maps : result.maps) {
    for (float& depth : maps.depth) depth /= scale;
  }
  for (std::int64_t i = 0; i < result.cloud.size(); ++i) {
    const Vector3 point = (1 / scale) * (result.cloud.position(i) - shift);
    std::ranges::copy(std::array{point.x, point.y, point.z}, &result.cloud.positions[3 * i]);
  }
  return result;
}

void expect_the_same_quality_moved(Context& context, double scale, const Vector3& shift) {
  const RenderedScene scene = small_scene();
  const Reconstruction usual(context, views_of(scene), fast);
  const Reconstruction moved = reconstruct_moved(context, scene, scale, shift);
  const CloudScore expected = usual.cloud.score(scene, scene.pixel_size());
  const CloudScore cloud = moved.cloud.score(scene, scene.pixel_size());
  ASSERT_GT(expected.completeness, 0.4);
  EXPECT_NEAR(cloud.completeness, expected.completeness, 0.03);
  EXPECT_NEAR(cloud.accuracy, expected.accuracy, 0.03);
  EXPECT_NEAR(moved.score_maps(scene, tolerance).completeness,
              usual.score_maps(scene, tolerance).completeness, 0.03);
}

TEST_P(MvsViews, FarFromTheOrigin) { expect_the_same_quality_moved(context(), 1, {5e6, -4e6, 3e6}); }
TEST_P(MvsViews, InMicrometres) { expect_the_same_quality_moved(context(), 1e6, {}); }
TEST_P(MvsViews, InThousandsOfKilometres) { expect_the_same_quality_moved(context(), 1e-6, {}); }

TEST_P(MvsViews, MaxImageSizeShrinksOnlyTheLargerViews) {
  const RenderedScene scene(SceneKind::rolled_cameras, 70, 50, 3);
  const Reconstruction result(context(), views_of(scene), {.patch_match = {.max_image_size = 60}});
  EXPECT_EQ(result.maps[0].size, (Shape{60, 43}));
  EXPECT_EQ(result.maps[1].size, (Shape{56, 40}));
  const Intrinsics& k = result.maps[0].intrinsics;
  const Intrinsics expected = scaled(scene.views[0].camera.intrinsics, 60.0 / 70, 43.0 / 50);
  EXPECT_THAT((std::array{k.fx, k.fy, k.cx, k.cy}),
              ::testing::Pointwise(::testing::DoubleNear(1e-9),
                                   std::array{expected.fx, expected.fy, expected.cx, expected.cy}));
  EXPECT_GT(result.score_maps(scene, tolerance).completeness, 0.7);
  EXPECT_GT(result.cloud.score(scene, 2 * scene.pixel_size()).accuracy, 0.85);
}

TEST_P(MvsViews, TheDefaultsAreAsGoodAsGivenSourcesAndRanges) {
  const RenderedScene scene = small_scene();
  std::vector<MvsView> views = views_of(scene);
  const MapScore by_default = Reconstruction(context(), views).score_maps(scene, tolerance);
  for (int i = 0; i < std::ssize(views); ++i) {
    views[i].sources = other_views(scene, i);
    views[i].depth_range = room_depths;
  }
  const MapScore given = Reconstruction(context(), views).score_maps(scene, tolerance);
  EXPECT_GT(given.completeness, 0.7);
  EXPECT_GT(by_default.completeness, given.completeness - 0.03);
  EXPECT_GT(by_default.precision, given.precision - 0.03);
}

TEST_P(MvsViews, DepthsStayInTheGivenRange) {
  const RenderedScene scene = small_scene();
  std::vector<MvsView> views = views_of(scene);
  views[1].depth_range = {3.5, 4.5};
  const Reconstruction result(context(), views, {.patch_match = {.filter = std::nullopt}});
  const auto [nearest, farthest] = std::ranges::minmax(result.maps[1].depth);
  EXPECT_GE(nearest, 3.499);
  EXPECT_LE(farthest, 4.501);
  EXPECT_GT(std::ranges::max(result.maps[0].depth), 5.5);
}

TEST_P(MvsViews, SixteenBitsNeedNotBeFilled) {
  RenderedScene scene = small_scene();
  for (RenderedView& view : scene.views) view.pixels[0] = 255;  // The stretch then undoes the factor.
  std::vector<MvsView> views = views_of(scene);
  std::vector<std::vector<std::uint16_t>> ten_bits(views.size());
  for (std::size_t i = 0; i < views.size(); ++i) {
    for (const std::uint8_t value : scene.views[i].pixels) ten_bits[i].push_back(4 * value);
    views[i].image = view_of(ten_bits[i].data(), scene.views[i].shape);
  }
  const Reconstruction result(context(), views, fast);
  EXPECT_GT(result.score_maps(scene, tolerance).completeness, 0.65);
  EXPECT_TRUE(result.maps == Reconstruction(context(), views_of(scene), fast).maps);
}

TEST_P(MvsViews, TwoAreEnough) {
  const RenderedScene scene = small_scene();
  const Reconstruction result(context(), std::span<const MvsView>(views_of(scene)).first(2));
  EXPECT_GT(result.score_maps(scene, tolerance).completeness, 0.7);
  EXPECT_GT(result.cloud.size(), 250);
}

TEST_P(MvsViews, MoreThanOneViewCanBeMatchedOrFusedWith) {
  const RenderedScene scene(SceneKind::textured, 16, 12, max_fused_views + 3);
  const Reconstruction result(context(), views_of(scene), fast);
  EXPECT_GT(result.score_maps(scene, 3 * tolerance).completeness, 0.4);
  EXPECT_LE(2 * result.cloud.size(), result.depths());
}

TEST_P(MvsViews, OneWithoutSourcesHasNoDepthsButServesTheOthers) {
  const RenderedScene scene = small_scene();
  std::vector<MvsView> views = views_of(scene);
  views[1].sources.emplace();
  views[0].sources = views[2].sources = {{1}};
  const Reconstruction result(context(), views, fast);
  EXPECT_EQ(result.maps[1].size, (Shape{48, 36}));
  EXPECT_EQ(result.maps[1].depths(), 0);
  EXPECT_GT(result.score_maps(scene, tolerance).completeness, 0.4);
  EXPECT_THAT(result.cloud.view_indices, ::testing::Not(::testing::Contains(1)));
}

void expect_nothing_measured(const Reconstruction& result) {
  EXPECT_EQ(result.cloud.size(), 0);
  EXPECT_EQ(result.depths(), 0);
  EXPECT_GT(result.pixels(), 0);
}

TEST_P(MvsViews, ThoseThatLookApartGiveNothing) {
  const RenderedScene scene = small_scene();
  std::vector<MvsView> views = views_of(scene);
  views.pop_back();
  views[0].camera.pose = {};
  views[1].camera.pose = {{-1, 0, 0, 0, 1, 0, 0, 0, -1}, {1, 0, -1}};
  expect_nothing_measured({context(), views, fast});

  views[0].sources = {{1}};
  views[1].sources = {{0}};
  views[0].depth_range = views[1].depth_range = room_depths;
  const Reconstruction forced(context(), views, fast);
  expect_nothing_measured(forced);
  EXPECT_EQ(forced.rejections.triangulation_angle, forced.pixels());
}

TEST_P(MvsViews, ThoseTakenFromOnePlaceGiveNothing) {
  const RenderedScene scene = small_scene();
  std::vector<MvsView> views(2, views_of(scene)[0]);
  expect_nothing_measured({context(), views, fast});
  views[0].sources = {{1}};
  views[1].sources = {{0}};
  expect_nothing_measured({context(), views, fast});
}

TEST_P(MvsViews, ConstantImagesGiveNoSurface) {
  RenderedScene scene = small_scene();
  for (const int level : {0, 128, 255}) {
    for (RenderedView& view : scene.views) std::ranges::fill(view.pixels, level);
    const Reconstruction result(context(), views_of(scene));
    EXPECT_LT(result.cloud.size(), result.pixels() / 100) << level;
  }
}

TEST_P(MvsViews, AnUnrelatedImageDoesNotSpoilTheRest) {
  RenderedScene scene(SceneKind::textured, 48, 36, 4);
  std::ranges::reverse(scene.views[3].pixels);
  const Reconstruction result(context(), views_of(scene));
  EXPECT_GT(result.score_maps(scene, tolerance).completeness, 0.5);
  EXPECT_GT(result.cloud.score(scene, 2 * scene.pixel_size()).accuracy, 0.9);
}

}  // namespace
}  // namespace vergence::test
