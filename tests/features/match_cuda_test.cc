// Matching inside a CUDA graph, and at sizes that only a GPU tests quickly.
#include "match_reference.h"
#include "support/cuda_graph.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

using MatchingOnGpu = GpuTest;

TEST_F(MatchingOnGpu, AGraphReplaysOnNewDescriptorsBetweenOtherCalls) {
  Image<float> a(context(), {64, 300});
  Image<float> b(context(), {64, 300});
  const AnyImage xy = clone(context(), Table(300, 2, 0).view());
  const KeypointsView left{.xy = xy, .descriptors = a};
  const KeypointsView right{.xy = xy, .descriptors = b};
  const MatchOptions options{0.98F, true};
  const StereoMatchOptions stereo_options{.ratio = 0.98F};
  Matches anywhere;
  Matches along_rows;
  const CudaGraph graph(context(), [&] {
    anywhere = match(context(), left, right, options);
    along_rows = match_stereo(context(), left, right, stereo_options);
  });
  for (const unsigned seed : {1, 3}) {
    const Table first(300, 64, seed);
    const Table second(300, 64, seed + 1);
    copy(context(), first.view(), a);
    copy(context(), second.view(), b);
    graph.replay();
    const MatchList direct = list_of(context(), match_stereo(context(), left, right, stereo_options));
    EXPECT_EQ(list_of(context(), along_rows), direct);
    EXPECT_EQ(list_of(context(), anywhere), brute_force(first, second, options));
  }
}

// The larger sets take several batches.
TEST_F(MatchingOnGpu, LargeSetsEqualTheCpus) {
  Context cpu;
  for (const auto& [rows, length] : {std::pair{30'000, 64}, {10'000, 128}, {3000, 260}, {600, 5000}}) {
    const Table a(rows, length, 5);
    const Table b(rows + 1, length, 6);
    for (const bool cross_check : {false, true}) {
      const MatchOptions options{std::nullopt, cross_check};
      EXPECT_EQ(list_of(context(), match(context(), a.view(), b.view(), options)),
                list_of(cpu, match(cpu, a.view(), b.view(), options)));
    }
  }
}

}  // namespace
}  // namespace vergence::test
