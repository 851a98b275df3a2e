#include "pictures.h"
#include "support/cuda_graph.h"
#include "support/device_test.h"
#include "vergence/clahe.h"
#include "vergence/flip.h"
#include "vergence/integral.h"

namespace vergence::test {
namespace {

using ImageOperationsOnGpu = GpuTest;

AnyImage chain(Context& context, const ImageView& frame) {
  AnyImage turned = rotate90(context, clahe(context, frame, {.range = AutoRange{}}));
  flip(context, turned, turned);
  return integral(context, clahe(context, turned));
}

TEST_F(ImageOperationsOnGpu, AGraphReplaysOnNewFramesBetweenOtherCalls) {
  std::mt19937 random(1);
  Image<std::uint16_t> frame(context(), {203, 90, 3});
  AnyImage result;
  const CudaGraph graph(context(), [&] { result = chain(context(), frame); });
  for (int i = 0; i < 3; ++i) {
    Picture picture = noise(frame.type(), frame.shape(), random);
    for (std::int64_t j = 0; j < picture.size(); ++j) picture.values<std::uint16_t>()[j] >>= i;
    copy(context(), picture.view(), frame);
    graph.replay();
    const Picture direct(context(), chain(context(), picture.view()));
    EXPECT_TRUE(Picture(context(), result) == direct);
  }
}

}  // namespace
}  // namespace vergence::test
