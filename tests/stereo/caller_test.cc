// What a caller can supply through the context: memory for the results, and the word to stop.
#include <atomic>

#include "results.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(StereoForACaller);

TEST_P(StereoForACaller, WritesIntoItsMemory) {
  const StereoScene scene({96, 40}, {{.disparity = 5}});
  std::vector<const void*> supplied;
  const auto supply = [&](ElementType type, const Shape& shape) {
    const auto image = std::make_shared<AnyImage>(context(), type, shape);
    supplied.push_back(image->view().data);
    return std::shared_ptr<void>(image, image->view().data);
  };
  Context lending({.device = device(), .allocate_result = supply});
  const StereoResult result = stereo(lending, scene.left_view(), scene.right_view());
  EXPECT_THAT(supplied, ::testing::ElementsAre(result.disparity.data(), result.confidence.data()));
  EXPECT_TRUE(Maps(lending, result) == Maps(context(), scene, {}));
}

TEST(StereoOnTheCpu, StopsAtAnyPointAndKeepsNothing) {
  const StereoScene scene({96, 40}, {{.disparity = 5}});
  std::atomic<int> questions_left = 1'000'000;
  Context context({.threads = 1, .should_stop = [&] { return questions_left-- <= 0; }});
  const Maps expected(context, scene, {});
  const int questions = 1'000'000 - questions_left;
  ASSERT_GT(questions, 20);
  for (int allowed = 0; allowed < questions; allowed += 7) {
    questions_left = allowed;
    EXPECT_THROW(Maps(context, scene, {}), Interrupted);
    EXPECT_EQ(context.memory_usage().in_use, 0);
  }
  questions_left = questions;
  EXPECT_TRUE(Maps(context, scene, {}) == expected);
}

}  // namespace
}  // namespace vergence::test
