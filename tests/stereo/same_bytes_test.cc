// Stereo gives the same bytes on any device, instruction set, thread count and layout.
#include <hwy/highway.h>

#include <algorithm>
#include <future>
#include <random>

#include "results.h"
#include "support/device_test.h"
#include "vergence/self_test.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(StereoBytes);

struct Case {
  StereoScene scene;
  StereoOptions options;
};

struct Extent {
  int width;
  int height;
  int labels;
};

// Around the widths of vectors, warps and blocks.
const std::vector<Extent> awkward_sizes{{1, 1, 20},  {1, 37, 20}, {37, 1, 20}, {2, 2, 20},   {16, 16, 20},
                                        {31, 5, 20}, {32, 7, 20}, {33, 9, 20}, {64, 51, 20}, {65, 3, 20}};
const std::vector<Extent> short_ranges{{256, 6, 1},   {257, 5, 2},   {258, 7, 3}, {127, 9, 16},
                                       {128, 12, 17}, {129, 11, 32}, {255, 4, 33}};
const std::vector<Extent> long_ranges{
    {319, 13, 64}, {320, 6, 65}, {383, 7, 128}, {384, 9, 129}, {513, 5, 257}};
const std::vector<Extent> longest_ranges{{554, 3, 513}, {1066, 2, 1025}, {2089, 1, 2048}};

std::vector<Case> cases_of(const std::vector<Extent>& extents) {
  std::vector<Case> cases;
  std::minstd_rand random(3);
  for (const auto& [width, height, labels] : extents) {
    const int least = random() % 3 == 0 ? -static_cast<int>(random() % std::min(labels, width)) : 0;
    const Shape shape{width, height, 1 + static_cast<int>(random() % 4)};
    for (const StereoPreset preset : presets) {
      cases.push_back({street(shape, std::min(labels, width / 3)), {least + labels, least, preset}});
    }
  }
  return cases;
}

std::string describe(const Case& test) {
  return to_string(test.scene.shape) + " from " + std::to_string(test.options.min_disparity) + " to " +
         std::to_string(*test.options.max_disparity) + ", " + name_of(test.options.preset);
}

/// One context serves every case, so each finds the last one's leavings in its memory.
void expect_a_fresh_cpu_threads_bytes(Context& context, const std::vector<Extent>& extents) {
  for (const Case& test : cases_of(extents)) {
    SCOPED_TRACE(describe(test));
    Context fresh({.threads = 1});
    const Maps maps(context, test.scene, test.options);
    EXPECT_TRUE(maps == Maps(fresh, test.scene, test.options));
    const auto is_in_range = [&](auto i) {
      return maps.disparity[i] >= test.options.min_disparity &&
             maps.disparity[i] <= *test.options.max_disparity - 1 && maps.confidence[i] >= 0 &&
             maps.confidence[i] <= 1;
    };
    EXPECT_EQ(maps.share(maps.all(), is_in_range), 1);
  }
}

TEST_P(StereoBytes, AtAwkwardSizes) { expect_a_fresh_cpu_threads_bytes(context(), awkward_sizes); }
TEST_P(StereoBytes, WithShortRanges) { expect_a_fresh_cpu_threads_bytes(context(), short_ranges); }
TEST_P(StereoBytes, WithLongRanges) { expect_a_fresh_cpu_threads_bytes(context(), long_ranges); }
TEST_P(StereoBytes, WithTheLongestRanges) { expect_a_fresh_cpu_threads_bytes(context(), longest_ranges); }

TEST(StereoTargets, EveryInstructionSetAgrees) {
  Context context;
  std::vector<Extent> extents;
  for (const auto* group : {&awkward_sizes, &short_ranges, &long_ranges, &longest_ranges}) {
    extents.insert(extents.end(), group->begin(), group->end());
  }
  const std::vector<Case> cases = cases_of(extents);
  std::vector<Maps> expected;
  expected.reserve(cases.size());
  for (const Case& test : cases) expected.emplace_back(context, test.scene, test.options);
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      EXPECT_TRUE(Maps(context, cases[i].scene, cases[i].options) == expected[i])
          << hwy::TargetName(target) << ": " << describe(cases[i]);
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(StereoBytes, ContextsOnOtherThreadsAgreeOnAnEstimatedRange) {
  const StereoScene scene = street({701, 150, 3}, 60);
  const auto on = [&](Device where, int threads) {
    return std::async(std::launch::async, [&scene, where, threads] {
      Context own({.device = where, .threads = threads});
      return Maps(own, scene, {});
    });
  };
  auto first = on(device(), 2);
  auto second = on(device(), 5);
  const Maps expected = on(Device::cpu(), 1).get();
  EXPECT_TRUE(first.get() == expected);
  EXPECT_TRUE(second.get() == expected);
}

TEST_P(StereoBytes, RegionsOnTheDeviceEqualTightCopies) {
  const StereoScene scene = street({150, 60, 3}, 24);
  const Region region{7, 3, 131, 53};
  const AnyImage left = clone(context(), scene.left_view(), {.pitched = true});
  const AnyImage right = clone(context(), scene.right_view(), {.pitched = true});
  const AnyImage tight_left = clone(context(), scene.left_view().region(region), {.memory = Memory::host});
  const AnyImage tight_right = clone(context(), scene.right_view().region(region), {.memory = Memory::host});
  EXPECT_TRUE(
      Maps(context(), stereo(context(), left.view().region(region), right.view().region(region), {24})) ==
      Maps(context(), stereo(context(), tight_left, tight_right, {24})));
}

TEST_P(StereoBytes, AlphaIsIgnored) {
  for (const int channels : {2, 4}) {
    const StereoScene scene = street({90, 40, channels}, 16);
    ImageView left = scene.left_view();
    ImageView right = scene.right_view();
    left.shape.channels = right.shape.channels = channels - 1;
    EXPECT_TRUE(Maps(context(), scene, {16}) == Maps(context(), stereo(context(), left, right, {16})));
  }
}

TEST_P(StereoBytes, TheSelfTestPasses) {
  const std::vector<SelfTestResult> results = self_test(context());
  EXPECT_GE(results.size(), 3U);
  for (const SelfTestResult& result : results)
    EXPECT_TRUE(result.passed) << result.operation << ": " << result.detail;
}

}  // namespace
}  // namespace vergence::test
