// Problems on the host, and their solutions brought back to it.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "vergence/mrf.h"

namespace vergence::test {

inline constexpr float infinity = std::numeric_limits<float>::infinity();

struct MrfProblem {
  /// All zeros.
  MrfProblem(int width, int height, int labels);

  int pixels() const { return width * height; }
  float& cost(int x, int y, int label) { return costs[(y * width + x) * labels + label]; }
  ImageView costs_view() const { return view_of(costs.data(), {width, height, labels}); }
  ImageView right_view() const { return view_of(right.data(), {width, height}); }
  ImageView down_view() const { return view_of(down.data(), {width, height}); }

  int width;
  int height;
  int labels;
  std::vector<float> costs;
  std::vector<float> right;
  std::vector<float> down;
};

/// Costs from -20 to 80, of which about `forbidden` are +inf, and weights from 0 to `largest_weight`.
MrfProblem random_problem(int width, int height, int labels, float largest_weight = 20,
                          float forbidden = 0.1F);

struct MrfSolution {
  std::vector<std::int32_t> labels;
  std::vector<float> beliefs;
  double energy = 0;

  friend bool operator==(const MrfSolution&, const MrfSolution&) = default;
};

MrfSolution fetch(Context& context, const MrfResult& result);
MrfSolution solve(Context& context, const MrfProblem& problem, const MrfOptions& options);

/// Every kind of edge that takes its own path through the code, with both schedules and few passes.
std::vector<MrfOptions> varied_options();
std::string describe(const MrfProblem& problem, const MrfOptions& options);

}  // namespace vergence::test
