#include "problems.h"

#include <fmt/core.h>

#include <random>

namespace vergence::test {

MrfProblem::MrfProblem(int width, int height, int labels)
    : width(width),
      height(height),
      labels(labels),
      costs(pixels() * labels),
      right(pixels()),
      down(pixels()) {}

MrfProblem random_problem(int width, int height, int labels, float largest_weight, float forbidden) {
  MrfProblem problem(width, height, labels);
  std::mt19937 engine(width * 7919 + height * 131 + labels);
  const auto fraction = [&] { return static_cast<float>(engine() >> 8) * 0x1p-24F; };
  for (int pixel = 0; pixel < problem.pixels(); ++pixel) {
    const auto allowed = static_cast<int>(engine() % labels);
    for (int label = 0; label < labels; ++label) {
      problem.costs[pixel * labels + label] =
          label != allowed && fraction() < forbidden ? infinity : 100 * fraction() - 20;
    }
    problem.right[pixel] = largest_weight * fraction();
    problem.down[pixel] = pixel % 7 == 3 ? 0 : largest_weight * fraction();
  }
  return problem;
}

MrfSolution fetch(Context& context, const MrfResult& result) {
  const Image<std::int32_t> labels = to_host(context, result.labels(context));
  const Image<float> beliefs = to_host(context, result.beliefs(context));
  const std::int64_t pixels = labels.width() * labels.height();
  return {{labels.data(), labels.data() + pixels},
          {beliefs.data(), beliefs.data() + pixels * beliefs.channels()},
          result.energy(context)};
}

MrfSolution solve(Context& context, const MrfProblem& problem, const MrfOptions& options) {
  return fetch(context,
               solve_mrf(context, problem.costs_view(), problem.right_view(), problem.down_view(), options));
}

std::vector<MrfOptions> varied_options() {
  using enum Smoothness;
  const std::vector<std::pair<Smoothness, float>> edges = {
      {potts, 9},         {linear, 0.5F}, {linear, 2},        {linear, 6.5F},
      {linear, infinity}, {quadratic, 3}, {quadratic, 30.5F}, {quadratic, infinity}};
  std::vector<MrfOptions> all;
  for (const auto& [smoothness, truncate] : edges) {
    for (const MrfSchedule schedule : {MrfSchedule::tree_reweighted, MrfSchedule::multiscale}) {
      all.push_back({smoothness, truncate, schedule, /*iterations=*/2, /*loops=*/2, /*depth=*/2});
    }
  }
  return all;
}

std::string describe(const MrfProblem& problem, const MrfOptions& options) {
  return fmt::format("{}x{}x{}, smoothness {}, truncate {}, schedule {}", problem.width, problem.height,
                     problem.labels, static_cast<int>(options.smoothness), options.truncate,
                     static_cast<int>(options.schedule));
}

}  // namespace vergence::test
