// Stereo inside a CUDA graph, and at sizes that only a GPU tests quickly.
#include "results.h"
#include "support/cuda_graph.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

using StereoOnGpu = GpuTest;

TEST_F(StereoOnGpu, AGraphReplaysOnNewFramesBetweenOtherCalls) {
  const Shape shape{200, 90, 3};
  Image<std::uint8_t> left(context(), shape);
  Image<std::uint8_t> right(context(), shape);
  for (const StereoPreset preset : presets) {
    const StereoOptions options{40, 0, preset};
    StereoResult result;
    const CudaGraph graph(context(), [&] { result = stereo(context(), left, right, options); });
    for (const int range : {20, 40}) {
      const StereoScene scene = street(shape, range);
      copy(context(), scene.left_view(), left);
      copy(context(), scene.right_view(), right);
      graph.replay();
      const Maps direct(context(), scene, options);
      EXPECT_TRUE(Maps(context(), result) == direct);
    }
  }
}

TEST_F(StereoOnGpu, AVolumeOver4GiBEqualsTheCpus) {
  const StereoScene scene = street({4200, 2100}, 500);
  Context cpu;
  const Maps maps(context(), scene, {500});
  EXPECT_GT(maps.within(2, scene.truth), 0.9);
  EXPECT_TRUE(maps == Maps(cpu, scene, {500}));
}

}  // namespace
}  // namespace vergence::test
