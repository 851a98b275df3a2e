// What a caller sees of the solver as it runs: its callbacks, its memory, and the word to stop.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "mvs/reconstruction.h"
#include "support/device_test.h"
#include "vergence/error.h"

namespace vergence::test {
namespace {

using ::testing::ElementsAre;

VG_DEVICE_SUITE(MvsForACaller);

TEST_P(MvsForACaller, ReadsEachImageOnceAndReportsInOrder) {
  const RenderedScene scene = small_scene();
  const std::vector<multiview::ViewPlan> plans = plans_of(scene);
  std::vector<int> asked;
  std::vector<int> solved;
  std::vector<HostMaps> photometric;
  std::vector<double> shares;
  // One buffer serves every image, as a decoder's might.
  std::vector<std::uint8_t> buffer;
  const auto image = [&](int view) {
    asked.push_back(view);
    buffer = scene.views[view].pixels;
    return ImageView(view_of(buffer.data(), scene.views[view].shape));
  };
  const auto check = [&](int view, const multiview::SolvedView& result) {
    solved.push_back(view);
    const HostMaps maps(context(), result.maps);
    EXPECT_GT(maps.depths(), 800);
    const auto has_both = [](float depth, std::uint32_t sources) {
      return std::isnan(depth) || sources == 0b11;
    };
    EXPECT_TRUE(std::ranges::equal(maps.depth, values_of(context(), result.agreeing_sources), has_both));
  };
  multiview::patch_match(
      context(),
      {.views = plans,
       .options = {.filter = DepthFilter{.min_agreeing_sources = 2}},
       .wanted = {0, 2},
       .image = image,
       .solved = check,
       .solved_photometric = [&](int, const ViewMaps& maps) { photometric.emplace_back(context(), maps); },
       .progress = [&](double share) { shares.push_back(share); }});
  EXPECT_THAT(asked, ::testing::UnorderedElementsAre(0, 1, 2));
  EXPECT_THAT(solved, ElementsAre(0, 2));
  ASSERT_EQ(photometric.size(), 2U);
  EXPECT_EQ(photometric[0].depths(), 48 * 36);
  ASSERT_GT(shares.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_GE(shares.front(), 0);
  EXPECT_NEAR(shares.back(), 1, 1e-9);
}

TEST_P(MvsForACaller, NeedsNoMoreMemoryThanItSays) {
  const RenderedScene scene(SceneKind::rolled_cameras, 64, 48, 3);
  const std::vector<multiview::ViewPlan> plans = plans_of(scene);
  for (const MvsPreset preset : mvs_presets) {
    Context fresh(device());
    std::vector<multiview::SolvedView> kept;
    multiview::patch_match(fresh,
                           {plans,
                            {.preset = preset},
                            {0, 1, 2},
                            [&](int view) { return scene.views[view].image(); },
                            [&](int, multiview::SolvedView solved) { kept.push_back(std::move(solved)); }});
    const std::int64_t promised = multiview::patch_match_bytes(plans, {.preset = preset});
    EXPECT_LE(fresh.memory_usage().peak_in_use, promised) << name_of(preset);
    EXPECT_GT(fresh.memory_usage().peak_in_use, promised / 3) << name_of(preset);
  }
}

TEST_P(MvsForACaller, TooLittleMemoryIsAnErrorThatLeavesNothingBehind) {
  const RenderedScene scene = small_scene();
  Context cramped({.device = device(), .memory_limit = 40'000});
  EXPECT_THROW(mvs(cramped, views_of(scene)), OutOfMemory);
  EXPECT_EQ(cramped.memory_usage().in_use, 0);
}

TEST_P(MvsForACaller, StopsAtAnyPointAndKeepsNothing) {
  const RenderedScene scene(SceneKind::textured, 24, 18, 3);
  const std::vector<MvsView> views = views_of(scene);
  constexpr int plenty = 1'000'000'000;
  std::atomic<int> questions_left = plenty;
  Context stoppable({.device = device(), .threads = 1, .should_stop = [&] { return questions_left-- <= 0; }});
  mvs(stoppable, views, fast);
  // A GPU is also asked while the host waits for it, as often as that takes.
  const int questions = device().is_cuda() ? 3 : plenty - questions_left;
  ASSERT_GE(questions, 3);
  for (int allowed = questions - 1; allowed >= 0; allowed -= 1 + questions / 8) {
    questions_left = allowed;
    EXPECT_THROW(mvs(stoppable, views, fast), Interrupted) << allowed;
    EXPECT_EQ(stoppable.memory_usage().in_use, 0);
  }
  questions_left = plenty;
  EXPECT_TRUE(Reconstruction(stoppable, views, fast) == Reconstruction(context(), views, fast));
}

}  // namespace
}  // namespace vergence::test
