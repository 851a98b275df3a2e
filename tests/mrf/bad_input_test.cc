#include <algorithm>
#include <cmath>

#include "problems.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

MrfResult solve_on_device(Context& context, const MrfProblem& problem, MrfSchedule schedule) {
  return solve_mrf(context, clone(context, problem.costs_view()), clone(context, problem.right_view()),
                   clone(context, problem.down_view()), {.schedule = schedule, .iterations = 2, .loops = 1});
}

void expect_harmless(Context& context, const MrfResult& result, const MrfProblem& problem) {
  const Image<std::int32_t> labels = to_host(context, result.queued_labels());
  const Image<float> beliefs = to_host(context, result.queued_beliefs());
  EXPECT_TRUE(std::all_of(labels.data(), labels.data() + problem.pixels(),
                          [&](int label) { return label >= 0 && label < problem.labels; }));
  EXPECT_TRUE(std::all_of(beliefs.data(), beliefs.data() + problem.costs.size(),
                          [](float belief) { return belief >= 0; }));
}

/// Host data is refused at the call, and data on a GPU at every read of the result.
void expect_refused(Context& context, const MrfProblem& problem, const std::string& message) {
  const auto refuses = throws<InvalidArgument>("solve_mrf: ", message);
  EXPECT_THAT([&] { solve_mrf(context, problem.costs_view(), problem.right_view(), problem.down_view()); },
              refuses);
  if (!context.device().is_cuda()) return;
  for (const MrfSchedule schedule : {MrfSchedule::tree_reweighted, MrfSchedule::multiscale}) {
    const MrfResult result = solve_on_device(context, problem, schedule);
    EXPECT_THAT([&] { result.labels(context); }, refuses);
    EXPECT_THAT([&] { result.beliefs(context); }, refuses);
    EXPECT_THAT([&] { result.energy(context); }, refuses);
    expect_harmless(context, result, problem);
  }
}

VG_DEVICE_SUITE(MrfInput);

TEST_P(MrfInput, NamesTheFirstBadValue) {
  for (const int labels : {5, 130}) {
    MrfProblem problem = random_problem(21, 14, labels);
    problem.down[12 * 21 + 20] = infinity;
    expect_refused(context(), problem, "down weight at pixel (x=20, y=12) is inf");
    problem.right[12 * 21 + 2] = -0.5F;
    expect_refused(context(), problem, "right weight at pixel (x=2, y=12) is -0.5");
    problem.right[9 * 21] = nan;
    expect_refused(context(), problem, "right weight at pixel (x=0, y=9) is NaN");
    std::fill_n(&problem.cost(0, 9, 0), labels, infinity);
    expect_refused(context(), problem, "every cost at pixel (x=0, y=9) is +inf");
    problem.cost(17, 3, 4) = -infinity;
    expect_refused(context(), problem, "label 4 at pixel (x=17, y=3) is -inf");
    problem.cost(6, 0, 1) = -nan;
    expect_refused(context(), problem, "label 1 at pixel (x=6, y=0) is NaN");
  }
}

TEST_P(MrfInput, IgnoresWeightsThatLeadOffTheGrid) {
  MrfProblem problem = random_problem(5, 4, 3);
  const MrfSolution expected = fetch(context(), solve_on_device(context(), problem, {}));
  problem.right[9] = nan;
  problem.down[16] = -1;
  EXPECT_EQ(fetch(context(), solve_on_device(context(), problem, {})), expected);
}

TEST_P(MrfInput, RefusesBadOptions) {
  const std::vector<std::pair<MrfOptions, std::string>> cases = {
      {{.smoothness = static_cast<Smoothness>(3)}, "smoothness is 3"},
      {{.truncate = -1}, "truncate is -1"},
      {{.truncate = nan}, "truncate is nan"},
      {{.schedule = static_cast<MrfSchedule>(2)}, "schedule is 2"},
      {{.iterations = 0}, "iterations is 0"},
      {{.loops = 0}, "loops is 0"},
      {{.depth = -1}, "depth is -1"}};
  for (const auto& bad : cases) {
    EXPECT_THAT([&] { solve(context(), MrfProblem(2, 2, 2), bad.first); },
                throws<InvalidArgument>(bad.second));
  }
}

TEST_P(MrfInput, RefusesBadShapesAndTypes) {
  EXPECT_THAT([&] { solve(context(), MrfProblem(2, 2, 1), {}); },
              throws<InvalidArgument>("labels is 1,", "2 to 1024"));
  EXPECT_THAT([&] { solve(context(), MrfProblem(2, 2, 1025), {}); },
              throws<InvalidArgument>("labels is 1025"));
  EXPECT_THAT([&] { solve(context(), MrfProblem(0, 2, 2), {}); }, throws<InvalidArgument>("grid is 0x2"));

  const Image<float> costs(context(), {4, 3, 2});
  const Image<float> weights(context(), {4, 3});
  EXPECT_THAT([&] { solve_mrf(context(), costs, weights, Image<float>(context(), {4, 2})); },
              throws<InvalidArgument>("down is 4x2", "must be 4x3"));
  EXPECT_THAT([&] { solve_mrf(context(), costs, Image<double>(context(), {4, 3}), weights); },
              throws<InvalidType>("right has elements of f64"));
  EXPECT_THAT([&] { solve_mrf(context(), Image<float>(context(), {4, 3, 2, 5}), weights, weights); },
              throws<InvalidArgument>("costs is a batch of 5"));
}

TEST_P(MrfInput, RefusesAJobTooLargeForMemoryBeforeReadingIt) {
  const float value = nan;
  for (const std::int64_t side : {100'000, 40'000'000}) {
    ImageView weights = view_of(&value, {side, side});
    weights.strides = {};
    ImageView costs = weights;
    costs.shape.channels = 1000;
    EXPECT_THAT([&] { solve_mrf(context(), costs, weights, weights); },
                throws<OutOfMemory>("solve_mrf: a " + std::to_string(side), "1000 labels"));
  }
}

}  // namespace
}  // namespace vergence::test
