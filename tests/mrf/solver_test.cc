#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reference.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

constexpr std::array schedules = {MrfSchedule::tree_reweighted, MrfSchedule::multiscale};

void expect_matches_reference(Context& context, const MrfProblem& problem, const MrfOptions& options) {
  SCOPED_TRACE(describe(problem, options));
  const MrfSolution solution = solve(context, problem, options);
  const std::vector<double> expected = reference_beliefs(problem, options);
  ASSERT_EQ(solution.beliefs.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isinf(expected[i])) {
      ASSERT_EQ(solution.beliefs[i], infinity) << "at " << i;
    } else {
      ASSERT_NEAR(solution.beliefs[i], expected[i], 2e-3 + 1e-5 * expected[i]) << "at " << i;
    }
  }
  for (int pixel = 0; pixel < problem.pixels(); ++pixel) {
    const float* beliefs = &solution.beliefs[pixel * problem.labels];
    ASSERT_EQ(solution.labels[pixel], std::min_element(beliefs, beliefs + problem.labels) - beliefs);
  }
  EXPECT_NEAR(solution.energy, reference_energy(problem, options, solution.labels), 1e-6);
}

VG_DEVICE_SUITE(Mrf);

TEST_P(Mrf, MatchesTheReferenceAroundEveryVectorAndWarpBoundary) {
  for (const int labels : {2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 127, 128, 129}) {
    const MrfProblem problem = random_problem(5, 3, labels, 40.0F / static_cast<float>(labels), 0);
    for (const MrfOptions& options : varied_options()) expect_matches_reference(context(), problem, options);
  }
}

// With most labels forbidden, the best change of label is a long one.
TEST_P(Mrf, MatchesTheReferenceWithManyLabels) {
  for (const int labels : {100, 256, 257, 258, 513, 1021, 1024}) {
    const MrfProblem problem = random_problem(3, 2, labels, 0.01F, 0.98F);
    for (MrfOptions options : varied_options()) {
      options.depth = 0;
      expect_matches_reference(context(), problem, options);
    }
  }
}

TEST_P(Mrf, MatchesTheReferenceWhereASearchedQuadraticIsTruncated) {
  expect_matches_reference(context(), random_problem(2, 2, 700, 0.001F, 0.99F),
                           {Smoothness::quadratic, 90000, {}, 2});
  expect_matches_reference(context(), random_problem(2, 2, 300, 0.01F, 0),
                           {Smoothness::quadratic, 70000, {}, 2});
}

TEST_P(Mrf, MatchesTheReferenceAtAwkwardSizes) {
  for (const auto& [width, height] : {std::pair{1, 1},
                                      {1, 2},
                                      {2, 1},
                                      {1, 13},
                                      {19, 1},
                                      {2, 2},
                                      {4, 6},
                                      {12, 8},
                                      {16, 16},
                                      {33, 17},
                                      {7, 35},
                                      {131, 3}}) {
    for (const int labels : {2, 7, 37}) {
      for (const MrfSchedule schedule : schedules) {
        expect_matches_reference(context(), random_problem(width, height, labels, 10, 0),
                                 {.schedule = schedule, .iterations = 2, .loops = 1, .depth = 3});
      }
    }
  }
}

TEST_P(Mrf, FindsTheOptimumOfAChain) {
  for (const MrfProblem& chain : {random_problem(7, 1, 4, 40), random_problem(1, 5, 7, 15)}) {
    for (MrfOptions options : varied_options()) {
      options.loops = 7;
      EXPECT_EQ(solve(context(), chain, options).labels, brute_force_labels(chain, options))
          << describe(chain, options);
    }
  }
}

TEST_P(Mrf, FindsTheOptimumOfASmallBinaryGrid) {
  const MrfProblem problem = random_problem(4, 4, 2, 40);
  EXPECT_EQ(solve(context(), problem, {}).labels, brute_force_labels(problem, {}));
}

// On a GPU, this many steps and labels take several launches.
TEST_P(Mrf, CarriesALabelAlongAWholeLine) {
  MrfProblem chain(1, 500, 1024);
  std::ranges::fill(chain.down, 100.0F);
  chain.cost(0, 0, 700) = -30;
  chain.cost(0, 499, 20) = -10;
  const MrfSolution solution = solve(context(), chain, {.truncate = infinity});
  EXPECT_THAT(solution.labels, Each(700));
  EXPECT_EQ(solution.beliefs[20], 20);
}

TEST_P(Mrf, KeepsToAllowedLabelsWhereNoBlockAgrees) {
  MrfProblem problem = random_problem(9, 7, 6, 50, 1);
  for (const MrfSchedule schedule : schedules) {
    const MrfSolution solution =
        solve(context(), problem, {.schedule = schedule, .iterations = 3, .depth = 99});
    for (int i = 0; i < std::ssize(problem.costs); ++i) {
      ASSERT_EQ(solution.beliefs[i], std::isinf(problem.costs[i]) ? infinity : 0);
    }
    EXPECT_TRUE(std::isfinite(solution.energy));
  }
}

TEST_P(Mrf, GivesAConstantProblemTheFirstLabel) {
  for (const MrfSchedule schedule : schedules) {
    const MrfSolution solution =
        solve(context(), MrfProblem(6, 5, 11), {.schedule = schedule, .iterations = 2});
    EXPECT_THAT(solution.labels, Each(0));
    EXPECT_THAT(solution.beliefs, Each(0));
  }
}

TEST_P(Mrf, GivesTheSameLabelsForAProblemScaledToTheLargestFloats) {
  const MrfProblem problem = random_problem(9, 6, 40, 100, 0);
  constexpr float factor = 0x1p121F;
  MrfProblem huge = problem;
  for (std::vector<float>* values : {&huge.costs, &huge.right, &huge.down}) {
    for (float& value : *values) value *= factor;
  }
  for (const MrfOptions& options : varied_options()) {
    const MrfSolution expected = solve(context(), problem, options);
    const MrfSolution solution = solve(context(), huge, options);
    EXPECT_EQ(solution.labels, expected.labels) << describe(problem, options);
    EXPECT_EQ(solution.energy, expected.energy * factor);
    EXPECT_TRUE(std::ranges::all_of(solution.beliefs, [](float belief) { return std::isfinite(belief); }));
  }
}

TEST_P(Mrf, KeepsSmallCostsBesideAHugeOffsetOrWeight) {
  MrfProblem chain(3, 1, 2);
  chain.costs = {1e30F, 1e30F, 3, 1, 0, 1};
  chain.right = {1e35F, 1e35F, 0};
  for (const MrfSchedule schedule : schedules) {
    EXPECT_THAT(solve(context(), chain, {.schedule = schedule}).beliefs, ElementsAre(1, 0, 1, 0, 1, 0));
  }
}

TEST_P(Mrf, AcceptsAnyLayout) {
  const MrfProblem problem = random_problem(7, 5, 6);
  const MrfOptions options{.iterations = 2};
  Image<float> planar(context(), problem.costs_view().shape);
  MutableImageView costs = planar;
  costs.strides = {.row = 7 * 4, .column = 4, .channel = 7 * 5 * 4};
  copy(context(), problem.costs_view(), costs);
  Image<float> wide(context(), {20, 9}, {.pitched = true});
  const MutableImageView right = wide.view().region({3, 1, 7, 5});
  copy(context(), problem.right_view(), right);
  const MrfSolution expected = solve(context(), problem, options);
  EXPECT_EQ(fetch(context(), solve_mrf(context(), costs, right, problem.down_view(), options)), expected);

  const AnyImage pitched = clone(context(), costs, {.pitched = true});
  EXPECT_EQ(fetch(context(), solve_mrf(context(), pitched, right, problem.down_view(), options)), expected);
}

}  // namespace
}  // namespace vergence::test
