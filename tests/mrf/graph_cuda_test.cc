#include <optional>

#include "problems.h"
#include "support/cuda_graph.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using MrfGraph = GpuTest;

TEST_F(MrfGraph, ReplaysOnNewCostsBetweenOtherCalls) {
  for (const MrfSchedule schedule : {MrfSchedule::tree_reweighted, MrfSchedule::multiscale}) {
    const MrfOptions options{.schedule = schedule, .iterations = 2, .loops = 2};
    MrfProblem problem = random_problem(23, 14, 9);
    AnyImage costs = clone(context(), problem.costs_view());
    const AnyImage right = clone(context(), problem.right_view());
    const AnyImage down = clone(context(), problem.down_view());
    solve_mrf(context(), costs, right, down, options);
    const std::int64_t reserved = context().memory_usage().reserved;
    std::optional<MrfResult> result = solve_mrf(context(), costs, right, down, options);
    EXPECT_EQ(context().memory_usage().reserved, reserved);
    const CudaGraph graph(context(), [&] { result = solve_mrf(context(), costs, right, down, options); });
    const auto replay_with = [&](float cost) {
      problem.cost(4, 5, 6) = cost;
      copy(context(), problem.costs_view(), costs);
      graph.replay();
    };

    replay_with(-infinity);
    EXPECT_THAT([&] { result->energy(context()); }, throws<InvalidArgument>("(x=4, y=5)"));
    replay_with(-1000);
    const MrfSolution expected = solve(context(), problem, options);
    EXPECT_EQ(fetch(context(), *result), expected);
  }
}

}  // namespace
}  // namespace vergence::test
