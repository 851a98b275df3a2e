// Fusion of exact maps, and of maps that are spoilt in one known way.
#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <set>

#include "mvs/reconstruction.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

using multiview::FusionView;
using ::testing::Contains;
using ::testing::Each;
using ::testing::Ge;
using ::testing::Le;
using ::testing::Not;

VG_DEVICE_SUITE(Fusion);

constexpr int width = 80;
constexpr int height = 60;
constexpr int pixels = width * height;

RenderedScene room(int views) { return {SceneKind::textured, width, height, views}; }

struct Fused {
  Fused(Context& context, std::span<const FusionView> views, const FusionOptions& options = {})
      : cloud(context, fuse_all(context, views, options, rejections)) {}
  Fused(Context& context, const RenderedScene& scene, const FusionOptions& options = {})
      : Fused(context, exact_maps_of(context, scene), options) {}

  Rejections rejections;
  HostCloud cloud;
};

TEST_P(Fusion, ExactMapsGiveTheSurfacesOnce) {
  for (const SceneKind kind :
       {SceneKind::textured, SceneKind::wide_baselines, SceneKind::rolled_cameras, SceneKind::occlusion}) {
    SCOPED_TRACE(to_string(kind));
    const RenderedScene scene(kind, width, height, 5);
    const HostCloud cloud = Fused(context(), scene).cloud;
    EXPECT_GT(cloud.score(scene, 0.2 * scene.pixel_size()).accuracy, 0.99);
    const CloudScore score = cloud.score(scene, 2 * scene.pixel_size());
    EXPECT_GT(score.completeness, 0.97);
    EXPECT_LT(score.normals.percentile_90, 1);
    std::size_t depths = 0;
    for (const RenderedView& view : scene.views) depths += view.depth.size();
    EXPECT_LE(2 * cloud.size(), depths);
  }
}

TEST_P(Fusion, APointNamesTheViewsThatSeeItAndHasTheirColour) {
  const RenderedScene scene(SceneKind::occlusion, width, height, 4);
  const HostCloud cloud = Fused(context(), scene).cloud;
  const auto tracks = cloud.tracks();
  ASSERT_GT(cloud.size(), pixels / 2);
  EXPECT_EQ(tracks.back().data() + tracks.back().size(),
            cloud.view_indices.data() + cloud.view_indices.size());
  EXPECT_TRUE(std::ranges::is_sorted(tracks, {}, [](const auto& track) { return track.front(); }));
  std::int64_t wrong_views = 0;
  std::int64_t colour_error = 0;
  for (std::int64_t i = 0; i < cloud.size(); ++i) {
    ASSERT_EQ(std::set(tracks[i].begin(), tracks[i].end()).size(), tracks[i].size());
    for (const int index : tracks[i]) {
      const RenderedView& view = scene.views[index];
      const Intrinsics& k = view.camera.intrinsics;
      const Vector3 p = point_in_camera(view.camera.pose, cloud.position(i));
      const std::int64_t pixel =
          std::clamp<int>(std::lround(k.fy * p.y / p.z + k.cy), 0, height - 1) * width +
          std::clamp<int>(std::lround(k.fx * p.x / p.z + k.cx), 0, width - 1);
      wrong_views += std::abs(view.depth[pixel] / p.z - 1) > 0.05;
      for (int c = 0; c < 3; ++c)
        colour_error += std::abs(view.pixels[3 * pixel + c] - cloud.colours[3 * i + c]);
    }
  }
  EXPECT_LT(wrong_views, cloud.view_indices.size() / 100);
  EXPECT_LT(colour_error, 3 * 6 * cloud.view_indices.size());
}

TEST_P(Fusion, MinViews) {
  const RenderedScene scene = room(4);
  std::int64_t points_with_fewer = std::numeric_limits<std::int64_t>::max();
  for (const int views : {1, 2, 4}) {
    const HostCloud cloud = Fused(context(), scene, {.min_views = views, .min_pixels = 1}).cloud;
    EXPECT_THAT(cloud.view_counts, Each(Ge(views)));
    EXPECT_THAT(cloud.view_counts, Contains(views));
    EXPECT_LT(cloud.size(), points_with_fewer);
    points_with_fewer = cloud.size();
  }
  EXPECT_EQ(Fused(context(), scene, {.min_views = 5}).cloud.size(), 0);
}

TEST_P(Fusion, MaxViews) {
  const RenderedScene scene = room(5);
  EXPECT_THAT(Fused(context(), scene).cloud.view_counts, Contains(5));
  const HostCloud cloud = Fused(context(), scene, {.max_views = 3}).cloud;
  EXPECT_THAT(cloud.view_counts, Each(Le(3)));
  EXPECT_LE(cloud.size(), Fused(context(), scene, {}).cloud.size());
  EXPECT_GT(cloud.score(scene, 2 * scene.pixel_size()).completeness, 0.97);
}

TEST_P(Fusion, MinPixelsRemovesLoneDepths) {
  RenderedScene scene = room(2);
  // Of the first view one pixel in 25 is left, and the second has nothing else to agree with.
  for (int i = 0; i < pixels; ++i) {
    if (i % 5 != 0 || i / width % 5 != 0) scene.views[0].depth[i] = 0;
  }
  EXPECT_GT(Fused(context(), scene, {.min_pixels = 2}).cloud.size(), pixels / 50);
  const Fused strict(context(), scene, {.min_pixels = 30});
  EXPECT_EQ(strict.cloud.size(), 0);
  EXPECT_GT(strict.rejections.too_few_pixels, pixels / 50);
  EXPECT_GT(Fused(context(), room(2), {.min_pixels = 12}).cloud.size(), pixels / 3);
}

TEST_P(Fusion, MaxDepthError) {
  RenderedScene scene = room(2);
  for (float& depth : scene.views[1].depth) depth *= 1.04F;
  const Fused strict(context(), scene, {.max_depth_error = 0.01});
  EXPECT_LT(strict.cloud.size(), pixels / 10);
  EXPECT_GT(strict.rejections.depth_error, 1.7 * pixels);
  EXPECT_GT(Fused(context(), scene, {.max_depth_error = 0.08}).cloud.size(), 0.7 * pixels);
}

TEST_P(Fusion, MaxReprojectionError) {
  RenderedScene scene = room(2);
  // That is about 2 pixels of parallax.
  for (float& depth : scene.views[1].depth) depth *= 1.25F;
  const auto points_within = [&](double error) {
    const FusionOptions options{.min_pixels = 2, .max_reprojection_error = error, .max_depth_error = 0.5};
    return Fused(context(), scene, options).cloud.size();
  };
  EXPECT_LT(points_within(0.7), pixels / 10);
  EXPECT_GT(points_within(5), 0.5 * pixels);
}

void tilt_normals(RenderedView& view, double degrees) {
  for (std::size_t i = 0; i < view.normals.size(); i += 3) {
    const Vector3 normal = vector_at(&view.normals[i]);
    const Vector3 aside = unit(cross(normal, {0.1, 0.1, 1}));
    const Vector3 tilted = std::cos(degrees * degree) * normal + std::sin(degrees * degree) * aside;
    std::ranges::copy(std::array{tilted.x, tilted.y, tilted.z}, &view.normals[i]);
  }
}

TEST_P(Fusion, AFewViewsWithAnotherNormalMakeNoSecondSurface) {
  RenderedScene scene = room(7);
  const HostCloud exact = Fused(context(), scene).cloud;
  tilt_normals(scene.views[2], 30);
  tilt_normals(scene.views[3], 30);
  const HostCloud cloud = Fused(context(), scene).cloud;
  EXPECT_LT(cloud.size(), 1.05 * exact.size());
  const CloudScore score = cloud.score(scene, 2 * scene.pixel_size());
  EXPECT_LT(score.normals.percentile_90, 1);
  EXPECT_GT(score.completeness, 0.95);
}

TEST_P(Fusion, MaxNormalError) {
  RenderedScene scene = room(2);
  tilt_normals(scene.views[1], 20);
  const Fused strict(context(), scene, {.max_normal_error = 15});
  EXPECT_LT(strict.cloud.size(), pixels / 20);
  EXPECT_GT(strict.rejections.normal_error, 1.2 * pixels);
  EXPECT_GT(Fused(context(), scene, {.max_normal_error = 25}).cloud.size(), 0.7 * pixels);
}

TEST_P(Fusion, ABoxKeepsExactlyThePointsInside) {
  const RenderedScene scene = room(3);
  const Box box{{-1, -0.5, 0.1}, {1.2, 1, 1}};
  const HostCloud all = Fused(context(), scene).cloud;
  std::vector<double> inside;
  for (std::int64_t i = 0; i < all.size(); ++i) {
    const Vector3 p = all.position(i);
    if (p.x < -1 || p.y < -0.5 || p.z < 0.1 || p.x > 1.2 || p.y > 1 || p.z > 1) continue;
    inside.insert(inside.end(), {p.x, p.y, p.z});
  }
  const Fused boxed(context(), scene, {.box = box});
  EXPECT_GT(boxed.cloud.size(), 200);
  EXPECT_EQ(boxed.cloud.positions, inside);
  EXPECT_GE(boxed.rejections.box, all.size() - boxed.cloud.size());
}

TEST_P(Fusion, MaskedPixelsCountAsNoDepths) {
  RenderedScene scene = room(3);
  std::vector<FusionView> masked = exact_maps_of(context(), scene);
  std::vector<std::uint8_t> mask(pixels, 1);
  std::fill_n(mask.begin(), pixels / 2, 0);
  masked[0].mask = {context(), {width, height}};
  copy(context(), view_of(mask.data(), {width, height}), masked[0].mask);
  const Fused with_mask(context(), masked);
  EXPECT_EQ(with_mask.rejections.mask, pixels / 2);

  constexpr std::array no_depths{0.0F, -1.0F, std::numeric_limits<float>::infinity(),
                                 std::numeric_limits<float>::quiet_NaN()};
  for (int i = 0; i < pixels / 2; ++i) scene.views[0].depth[i] = no_depths[i % 4];
  const Fused with_holes(context(), scene);
  EXPECT_EQ(with_holes.rejections.no_depth, pixels / 2);
  EXPECT_TRUE(with_mask.cloud == with_holes.cloud);
  EXPECT_GT(with_holes.cloud.score(scene, 2 * scene.pixel_size()).completeness, 0.97);
}

TEST_P(Fusion, AViewWithoutMapsTakesNoPart) {
  const RenderedScene scene = room(3);
  std::vector<FusionView> views = exact_maps_of(context(), scene);
  views[0].depth = {};
  const HostCloud cloud = Fused(context(), views).cloud;
  EXPECT_GT(cloud.size(), 0.7 * pixels);
  EXPECT_THAT(cloud.view_indices, Not(Contains(0)));
}

/// A view may leave a point only to one that will make it.
TEST_P(Fusion, NeighboursThatAreNotMutualLoseNoSurface) {
  const RenderedScene scene = room(3);
  std::vector<FusionView> views = exact_maps_of(context(), scene);
  views[0].neighbours.clear();
  EXPECT_GT(Fused(context(), views).cloud.score(scene, 2 * scene.pixel_size()).completeness, 0.97);
}

TEST_P(Fusion, ShrunkMapsKeepToTheSurfaces) {
  const RenderedScene scene(SceneKind::occlusion, width, height, 3);
  std::vector<FusionView> views = exact_maps_of(context(), scene);
  const ViewMaps full{std::move(views[1].depth), std::move(views[1].normals), views[1].camera.intrinsics};
  const HostMaps maps(context(), multiview::shrunk_maps(context(), full, {37, 27}));
  ASSERT_EQ(maps.size, (Shape{37, 27}));
  const Camera camera{maps.intrinsics, views[1].camera.pose};
  int on_a_surface = 0;
  for (int i = 0; i < std::ssize(maps.depth); ++i) {
    const auto [row, column] = std::div(i, 37);
    const Vector3 point = back_project(camera, column, row, maps.depth[i]);
    on_a_surface += scene.nearest_surface(point).distance < scene.pixel_size();
  }
  EXPECT_GT(on_a_surface, 0.99 * maps.depth.size());
}

TEST_P(Fusion, GivesOneCpuThreadsBytes) {
  const RenderedScene scene(SceneKind::rolled_cameras, 131, 67);
  Context fresh({.threads = 1});
  EXPECT_TRUE(Fused(context(), scene).cloud == Fused(fresh, scene).cloud);
}

}  // namespace
}  // namespace vergence::test
