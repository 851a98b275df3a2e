// Multi-view stereo gives the same bytes on any device, instruction set, thread count and layout.
#include <hwy/highway.h>

#include <future>
#include <map>
#include <ranges>

#include "mvs/reconstruction.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(MvsBytes);

MvsOptions with(MvsPreset preset) { return {.patch_match = {.preset = preset}}; }

/// One context serves every case, so each finds the last one's leavings in its memory.
TEST_P(MvsBytes, EqualAFreshCpuThreadsAtAwkwardSizes) {
  // Around the widths of vectors, warps and windows.
  for (const Shape& size : {Shape{33, 17}, {1, 1}, {1, 23}, {65, 1}, {2, 2}, {5, 7}, {31, 4}, {16, 16}}) {
    const RenderedScene scene(SceneKind::textured, size.width, size.height, 3);
    for (const MvsPreset preset : mvs_presets) {
      SCOPED_TRACE(to_string(size) + ", " + name_of(preset));
      MvsOptions options = with(preset);
      options.patch_match.filter.reset();
      Context fresh({.threads = 1});
      const Reconstruction result(context(), views_of(scene), options);
      EXPECT_TRUE(result == Reconstruction(fresh, views_of(scene), options));
      EXPECT_EQ(result.depths(), 3 * size.width * size.height);
    }
  }
}

TEST_P(MvsBytes, ContextsOnOtherThreadsAgree) {
  const RenderedScene scene(SceneKind::blank_walls, 83, 50, 3);
  const auto on = [&](Device where, int threads) {
    return std::async(std::launch::async, [&scene, where, threads] {
      Context own({.device = where, .threads = threads});
      return Reconstruction(own, views_of(scene));
    });
  };
  auto first = on(device(), 2);
  auto second = on(device(), 5);
  const Reconstruction expected = on(Device::cpu(), 1).get();
  EXPECT_GT(expected.cloud.size(), 1000);
  EXPECT_TRUE(first.get() == expected);
  EXPECT_TRUE(second.get() == expected);
}

TEST(MvsTargets, EveryInstructionSetAgrees) {
  Context context;
  const RenderedScene scene(SceneKind::rolled_cameras, 45, 31, 3);
  for (const MvsPreset preset : mvs_presets) {
    const Reconstruction expected(context, views_of(scene), with(preset));
    // The first target gave that result.
    for (const auto target : hwy::SupportedAndGeneratedTargets() | std::views::drop(1)) {
      hwy::SetSupportedTargetsForTest(target);
      EXPECT_TRUE(Reconstruction(context, views_of(scene), with(preset)) == expected)
          << hwy::TargetName(target) << ", " << name_of(preset);
    }
    hwy::SetSupportedTargetsForTest(0);
  }
}

TEST_P(MvsBytes, TheSeedPicksTheSearch) {
  const RenderedScene scene = small_scene();
  MvsOptions seeded = fast;
  seeded.patch_match.seed = 7;
  const Reconstruction first(context(), views_of(scene), seeded);
  EXPECT_FALSE(first == Reconstruction(context(), views_of(scene), fast));
  EXPECT_TRUE(first == Reconstruction(context(), views_of(scene), seeded));
}

TEST_P(MvsBytes, AMapDoesNotDependOnWhichOthersAreWanted) {
  const RenderedScene scene(SceneKind::textured, 32, 24, 6);
  std::vector<multiview::ViewPlan> plans = plans_of(scene);
  // A chain, so that each pass reaches one view further.
  for (int i = 0; i < 6; ++i)
    std::erase_if(plans[i].sources, [&](int other) { return std::abs(other - i) > 1; });
  const auto solve = [&](std::vector<int> wanted) {
    std::map<int, HostMaps> maps;
    const auto keep = [&](int view, const multiview::SolvedView& solved) {
      maps.try_emplace(view, context(), solved.maps);
    };
    multiview::patch_match(
        context(), {plans, {}, std::move(wanted), [&](int view) { return scene.views[view].image(); }, keep});
    return maps;
  };
  const std::map<int, HostMaps> all = solve({0, 1, 2, 3, 4, 5});
  for (const std::vector<int>& wanted : {std::vector{0}, std::vector{4, 2}}) {
    const std::map<int, HostMaps> some = solve(wanted);
    EXPECT_EQ(some.size(), wanted.size());
    for (const auto& [view, maps] : some) EXPECT_TRUE(maps == all.at(view) && maps.depths() > 0) << view;
  }
}

TEST_P(MvsBytes, LayoutDepthAndAlphaDoNotMatter) {
  RenderedScene scene = small_scene();
  scene.views[0].pixels[0] = 255;  // 16 bits are stretched until the brightest value is white.
  const auto [width, height, channels, batch] = scene.views[0].shape;
  std::vector<MvsView> views = views_of(scene);

  std::vector<std::uint16_t> deep;
  for (const std::uint8_t value : scene.views[0].pixels) deep.push_back(257 * value);
  views[0].image = view_of(deep.data(), scene.views[0].shape);

  std::vector<std::uint8_t> with_alpha;
  for (const std::uint8_t value : scene.views[1].pixels) {
    with_alpha.push_back(value);
    if (with_alpha.size() % 4 == 3) with_alpha.push_back(with_alpha.size() % 251);
  }
  const AnyImage pitched =
      clone(context(), view_of(with_alpha.data(), {width, height, 4}), {.pitched = true});
  views[1].image = pitched;

  // In planes on the device, from the bottom row up.
  Image<std::uint8_t> planes(context(), {width, 3 * height});
  MutableImageView planar = planes;
  planar.shape = {width, height, 3};
  planar.data += (height - 1) * width;
  planar.strides = {.row = -width, .column = 1, .channel = width * height};
  copy(context(), scene.views[2].image(), planar);
  views[2].image = planar;

  EXPECT_TRUE(Reconstruction(context(), views, fast) == Reconstruction(context(), views_of(scene), fast));
}

TEST_P(MvsBytes, GreyEqualsThreeEqualChannels) {
  const RenderedScene scene = small_scene();
  std::vector<MvsView> grey = views_of(scene);
  std::vector<MvsView> repeated = grey;
  for (MvsView& view : repeated) view.image.strides.channel = 0;
  for (MvsView& view : grey) view.image.shape.channels = 1;
  grey[1].image.shape.channels = 2;  // With alpha.
  const Reconstruction result(context(), grey, fast);
  EXPECT_GT(result.cloud.size(), 500);
  EXPECT_TRUE(result == Reconstruction(context(), repeated, fast));
}

}  // namespace
}  // namespace vergence::test
