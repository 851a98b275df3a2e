#include "features/host_keypoints.h"
#include "support/cuda_graph.h"
#include "support/device_test.h"
#include "vergence/verify.h"

namespace vergence::test {
namespace {

using FeaturesOnGpu = GpuTest;

struct Tracked {
  Tracked(Context& context, const ImageView& frame, const Keypoints& before)
      : keypoints(surf(context, clahe(context, frame), {{.max_keypoints = 400, .grid = {2, 2}}})),
        inliers(verify(context, before, keypoints, match(context, before, keypoints))) {}

  std::vector<std::int32_t> pairs(Context& context) const {
    const auto indices = to_host(context, inliers.indices);
    return {indices.data(), indices.data() + 2 * inliers.count(context)};
  }

  Keypoints keypoints;
  Verification inliers;
};

TEST_F(FeaturesOnGpu, AFramesPipelineIsOneGraphThatReplaysBetweenOtherCalls) {
  const BlobScene scene({260, 200});
  const GreyPicture first = scene.photograph();
  const Keypoints before = surf(context(), clahe(context(), first.view()));
  Context cpu;
  const Keypoints before_on_cpu = surf(cpu, clahe(cpu, first.view()));
  Image<std::uint8_t> frame(context(), scene.shape);
  std::optional<Tracked> tracked;
  const CudaGraph graph(context(), [&] { tracked.emplace(context(), frame, before); });
  for (const double radians : {0.1, 1.0, -2.0}) {
    const GreyPicture picture = scene.photograph(std::polar(1.0, radians), 1);
    copy(context(), picture.view(), frame);
    graph.replay();
    const Tracked between(context(), first.view(), before);
    const Tracked expected(cpu, picture.view(), before_on_cpu);
    EXPECT_TRUE(on_host(context(), tracked->keypoints) == on_host(cpu, expected.keypoints));
    EXPECT_EQ(tracked->pairs(context()), expected.pairs(cpu));
    EXPECT_GT(expected.inliers.count(cpu), 30);
  }
}

}  // namespace
}  // namespace vergence::test
