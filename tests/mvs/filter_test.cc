// Which depths a map keeps, and how the rest are counted.
#include <algorithm>
#include <cmath>

#include "mvs/reconstruction.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(MvsFilter);

/// Rejects nothing.
constexpr DepthFilter lenient{.min_correlation = -1,
                              .min_triangulation_angle = 0,
                              .max_reprojection_error = 1,
                              .min_agreeing_sources = 0};

Reconstruction filtered(Context& context, const RenderedScene& scene,
                        const std::optional<DepthFilter>& filter) {
  Reconstruction result(context, views_of(scene),
                        {.patch_match = {.preset = MvsPreset::fast, .filter = filter}});
  const Rejections& counts = result.rejections;
  EXPECT_EQ(counts.correlation + counts.triangulation_angle + counts.consistency, counts.no_depth);
  EXPECT_EQ(counts.no_depth, result.pixels() - result.depths());
  return result;
}

TEST_P(MvsFilter, OnlyRemovesDepthsAndMostlyWrongOnes) {
  const RenderedScene scene = small_scene();
  const Reconstruction all = filtered(context(), scene, std::nullopt);
  const Reconstruction kept = filtered(context(), scene, DepthFilter{});
  EXPECT_EQ(all.depths(), all.pixels());
  EXPECT_GT(kept.score_maps(scene, 0.05).precision, all.score_maps(scene, 0.05).precision);
  const auto is_kept_or_gone = [](float after, float before) { return std::isnan(after) || after == before; };
  EXPECT_TRUE(std::ranges::equal(kept.maps[1].depth, all.maps[1].depth, is_kept_or_gone));
}

TEST_P(MvsFilter, MinCorrelationRemovesANoisyPatch) {
  RenderedScene scene = small_scene();
  std::vector<std::uint8_t>& pixels = scene.views[1].pixels;
  for (std::size_t i = 0; i < pixels.size() / 2; ++i) pixels[i] = (i / 3 * (i / 3) * 2654435761U) >> 13;
  DepthFilter filter = lenient;
  EXPECT_EQ(filtered(context(), scene, filter).rejections.correlation, 0);
  filter.min_correlation = 0.7;
  const Reconstruction result = filtered(context(), scene, filter);
  const std::span<const float> depth = result.maps[1].depth;
  const auto is_none = [](float z) { return std::isnan(z); };
  const std::size_t third = depth.size() / 3;
  EXPECT_GT(std::ranges::count_if(depth.first(third), is_none), 0.8 * third);
  EXPECT_LT(std::ranges::count_if(depth.last(third), is_none), 0.3 * third);
  EXPECT_EQ(result.rejections.consistency, 0);
}

TEST_P(MvsFilter, MinTriangulationAngleRemovesWhatIsFar) {
  const RenderedScene scene = small_scene();
  const DepthFilter filter{.min_correlation = -1,
                           .min_triangulation_angle = 8,
                           .max_reprojection_error = 100,
                           .min_agreeing_sources = 1};
  const Reconstruction result = filtered(context(), scene, filter);
  const HostMaps& maps = result.maps[1];
  EXPECT_GT(maps.depths(), 300);
  EXPECT_LT(maps.depths(), 48 * 36 - 300);
  EXPECT_GT(result.rejections.triangulation_angle, 300);
  const auto eye = [&](int view) { return centre_of(scene.views[view].camera.pose); };
  for (int i = 0; i < std::ssize(maps.depth); ++i) {
    if (std::isnan(maps.depth[i])) continue;
    const auto [row, column] = std::div(i, 48);
    const Vector3 point = back_project(scene.views[1].camera, column, row, maps.depth[i]);
    const auto angle_to = [&](int source) { return degrees_between(eye(1) - point, eye(source) - point); };
    ASSERT_GT(std::max(angle_to(0), angle_to(2)), 7.9) << i;
  }
}

TEST_P(MvsFilter, MoreAgreeingSourcesKeepLessUntilThereAreNoMore) {
  const RenderedScene scene = small_scene();
  const auto rejected_with = [&](int sources) {
    DepthFilter filter = lenient;
    filter.min_agreeing_sources = sources;
    return filtered(context(), scene, filter).rejections.consistency;
  };
  const std::int64_t with_one = rejected_with(1);
  const std::int64_t with_two = rejected_with(2);
  EXPECT_GT(with_one, 0);
  EXPECT_GT(with_two, with_one);
  EXPECT_EQ(rejected_with(9), with_two);
}

TEST_P(MvsFilter, ASmallerReprojectionErrorKeepsFewerAndBetterDepths) {
  const RenderedScene scene = small_scene();
  const Reconstruction loose = filtered(context(), scene, DepthFilter{.max_reprojection_error = 2});
  const Reconstruction strict = filtered(context(), scene, DepthFilter{.max_reprojection_error = 0.1});
  EXPECT_GT(strict.rejections.consistency, loose.rejections.consistency + 100);
  EXPECT_GT(strict.score_maps(scene, 0.02).precision, loose.score_maps(scene, 0.02).precision);
}

TEST_P(MvsFilter, GeometricConsistencyMakesTheMapsAgree) {
  const RenderedScene scene = small_scene();
  const Reconstruction with(context(), views_of(scene));
  const Reconstruction without(context(), views_of(scene), {.patch_match = {.geometric_consistency = false}});
  EXPECT_GT(without.score_maps(scene, 0.05).completeness, 0.6);
  EXPECT_GT(with.cloud.size(), without.cloud.size());
}

}  // namespace
}  // namespace vergence::test
