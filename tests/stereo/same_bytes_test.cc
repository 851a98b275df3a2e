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

/// Sizes and ranges around the widths of vectors, warps and blocks.
std::vector<Case> awkward_cases() {
  std::vector<Case> cases;
  std::minstd_rand random(3);
  const auto add = [&](int width, int height, int labels) {
    const int least = random() % 3 == 0 ? -static_cast<int>(random() % std::min(labels, width)) : 0;
    const Shape shape{width, height, 1 + static_cast<int>(random() % 4)};
    for (const StereoPreset preset : presets) {
      cases.push_back({street(shape, std::min(labels, width / 3)), {least + labels, least, preset}});
    }
  };
  for (const auto& [width, height] :
       {std::pair{1, 1}, {1, 37}, {37, 1}, {2, 2}, {16, 16}, {31, 5}, {32, 7}, {33, 9}, {64, 51}, {65, 3}}) {
    add(width, height, 20);
  }
  for (const int labels : {1, 2, 3, 16, 17, 32, 33, 64, 65, 128, 129, 257})
    add(255 + labels, 5 + random() % 20, labels);
  for (const int labels : {513, 1025, 2048}) add(labels + 41, 3, labels);
  return cases;
}

std::string describe(const Case& test) {
  return to_string(test.scene.shape) + " from " + std::to_string(test.options.min_disparity) + " to " +
         std::to_string(*test.options.max_disparity) + ", " + name_of(test.options.preset);
}

// One context serves every case, so each finds the last one's leavings in its memory.
TEST_P(StereoBytes, AwkwardSizesEqualAFreshCpuThread) {
  for (const Case& test : awkward_cases()) {
    SCOPED_TRACE(describe(test));
    Context fresh({.threads = 1});
    const Maps maps(context(), test.scene, test.options);
    EXPECT_TRUE(maps == Maps(fresh, test.scene, test.options));
    const auto is_in_range = [&](auto i) {
      return maps.disparity[i] >= test.options.min_disparity &&
             maps.disparity[i] <= *test.options.max_disparity - 1 && maps.confidence[i] >= 0 &&
             maps.confidence[i] <= 1;
    };
    EXPECT_EQ(maps.share(maps.all(), is_in_range), 1);
  }
}

TEST(StereoTargets, EveryInstructionSetAgrees) {
  Context context;
  const std::vector<Case> cases = awkward_cases();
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
