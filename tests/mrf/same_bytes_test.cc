#include <hwy/targets.h>

#include <cstring>

#include "problems.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

/// `solve_otherwise` must agree bit for bit with one CPU thread on the best instruction set.
template <class Solve>
void expect_same_bytes(const Solve& solve_otherwise) {
  Context plain(ContextOptions{.threads = 1});
  for (const MrfProblem& problem :
       {random_problem(37, 21, 3), random_problem(13, 9, 22, 2), random_problem(6, 5, 100, 0.1F),
        random_problem(3, 5, 301, 0.01F, 0.5F)}) {
    for (const MrfOptions& options : varied_options()) {
      SCOPED_TRACE(describe(problem, options));
      const MrfSolution expected = solve(plain, problem, options);
      const MrfSolution solution = solve_otherwise(problem, options);
      ASSERT_TRUE(solution == expected);
      // Equal floats may still differ in the sign of zero.
      ASSERT_EQ(
          std::memcmp(solution.beliefs.data(), expected.beliefs.data(), sizeof(float) * problem.costs.size()),
          0);
    }
  }
}

VG_DEVICE_SUITE(MrfBytes);

TEST_P(MrfBytes, AreThoseOfOneCpuThread) {
  expect_same_bytes([&](const MrfProblem& problem, const MrfOptions& options) {
    return solve(context(), problem, options);
  });
}

TEST(MrfTargets, GiveTheSameBytes) {
  Context context;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    expect_same_bytes([&](const MrfProblem& problem, const MrfOptions& options) {
      hwy::SetSupportedTargetsForTest(target);
      MrfSolution solution = solve(context, problem, options);
      hwy::SetSupportedTargetsForTest(0);
      return solution;
    });
  }
}

}  // namespace
}  // namespace vergence::test
