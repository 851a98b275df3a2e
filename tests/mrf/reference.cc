#include "reference.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace vergence::test {
namespace {

using Values = std::vector<double>;

double change_cost(const MrfOptions& options, int a, int b) {
  const double change = std::abs(a - b);
  if (options.smoothness == Smoothness::potts) return std::min(change, 1.0);
  return std::min<double>(options.smoothness == Smoothness::linear ? change : change * change,
                          options.truncate);
}

Values less_least(Values values) {
  const double least = std::ranges::min(values);
  for (double& value : values) value -= least;
  return values;
}

enum Side { left, right, above, below };

struct Node {
  Values costs;
  double right_weight = 0;
  double down_weight = 0;
  std::array<Values, 4> from;

  Values belief() const {
    Values sum = costs;
    for (const Values& message : from) std::ranges::transform(sum, message, sum.begin(), std::plus());
    return sum;
  }
};

class Field {
 public:
  Field(int width, int height, int labels, const MrfOptions& options)
      : width_(width), height_(height), labels_(labels), options_(options) {
    const Values zeros(labels);
    nodes_.assign(width * height, {zeros, 0, 0, {zeros, zeros, zeros, zeros}});
  }

  std::vector<Node>& nodes() { return nodes_; }

  void sweep(double share) {
    for_each_pixel([&](int x, int y) { send(x, y, right, share); });
    for_each_pixel([&](int x, int y) { send(width_ - 1 - x, y, left, share); });
    for_each_pixel([&](int x, int y) { send(x, y, below, share); });
    for_each_pixel([&](int x, int y) { send(x, height_ - 1 - y, above, share); });
  }

  void solve_multiscale(int depth) {
    if (depth > 0) {
      Field coarse = halved();
      coarse.solve_multiscale(depth - 1);
      for_each_pixel([&](int x, int y) { at(x, y).from = coarse.at(x / 2, y / 2).from; });
    }
    for (int half = 0; half < 2 * options_.loops; ++half) {
      for_each_pixel([&](int x, int y) {
        if ((x + y) % 2 != half % 2) return;
        for (const Side side : {left, right, above, below}) send(x, y, side, 1);
      });
    }
  }

 private:
  Node& at(int x, int y) { return nodes_[y * width_ + x]; }

  template <class Visit>
  void for_each_pixel(const Visit& visit) {
    for (int pixel = 0; pixel < width_ * height_; ++pixel) visit(pixel % width_, pixel / width_);
  }

  Field halved() {
    Field coarse((width_ + 1) / 2, (height_ + 1) / 2, labels_, options_);
    for_each_pixel([&](int x, int y) {
      Node& block = coarse.at(x / 2, y / 2);
      std::ranges::transform(block.costs, at(x, y).costs, block.costs.begin(), std::plus());
      if (x % 2 == 1) block.right_weight += at(x, y).right_weight;
      if (y % 2 == 1) block.down_weight += at(x, y).down_weight;
    });
    return coarse;
  }

  void send(int x, int y, Side side, double share) {
    const int to_x = x + std::array{-1, 1, 0, 0}[side];
    const int to_y = y + std::array{0, 0, -1, 1}[side];
    if (to_x < 0 || to_x == width_ || to_y < 0 || to_y == height_) return;
    const Node& owner = at(std::min(x, to_x), std::min(y, to_y));
    const double weight = to_y == y ? owner.right_weight : owner.down_weight;
    const Values belief = at(x, y).belief();
    Values message(labels_, infinity);
    for (int a = 0; a < labels_; ++a) {
      const double own = share * belief[a] - at(x, y).from[side][a];
      for (int b = 0; b < labels_ && own < infinity; ++b) {
        message[b] = std::min(message[b], own + weight * change_cost(options_, a, b));
      }
    }
    at(to_x, to_y).from[side ^ 1] = less_least(message);
  }

  int width_;
  int height_;
  int labels_;
  MrfOptions options_;
  std::vector<Node> nodes_;
};

}  // namespace

double reference_energy(const MrfProblem& problem, const MrfOptions& options,
                        const std::vector<std::int32_t>& labels) {
  double energy = 0;
  for (int pixel = 0; pixel < problem.pixels(); ++pixel) {
    energy += problem.costs.at(pixel * problem.labels + labels[pixel]);
    if ((pixel + 1) % problem.width != 0) {
      energy += problem.right[pixel] * change_cost(options, labels[pixel], labels[pixel + 1]);
    }
    if (pixel + problem.width < problem.pixels()) {
      energy += problem.down[pixel] * change_cost(options, labels[pixel], labels[pixel + problem.width]);
    }
  }
  return energy;
}

std::vector<double> reference_beliefs(const MrfProblem& problem, const MrfOptions& options) {
  Field field(problem.width, problem.height, problem.labels, options);
  for (int pixel = 0; pixel < problem.pixels(); ++pixel) {
    Node& node = field.nodes()[pixel];
    std::copy_n(&problem.costs[pixel * problem.labels], problem.labels, node.costs.begin());
    node.right_weight = problem.right[pixel];
    node.down_weight = problem.down[pixel];
  }
  if (options.schedule == MrfSchedule::multiscale) {
    field.solve_multiscale(options.depth);
  } else {
    for (int i = 1; i <= options.iterations; ++i)
      field.sweep(0.5 + 0.5 * std::pow(1.0 * i / options.iterations, 8));
  }
  std::vector<double> beliefs;
  for (const Node& node : field.nodes())
    std::ranges::copy(less_least(node.belief()), std::back_inserter(beliefs));
  return beliefs;
}

std::vector<std::int32_t> brute_force_labels(const MrfProblem& problem, const MrfOptions& options) {
  std::vector<std::int32_t> labels(problem.pixels());
  std::vector<std::int32_t> best;
  double least = infinity;
  for (int digit = 0; digit < problem.pixels();) {
    if (const double energy = reference_energy(problem, options, labels); energy < least) {
      least = energy;
      best = labels;
    }
    for (digit = 0; digit < problem.pixels() && ++labels[digit] == problem.labels; ++digit) labels[digit] = 0;
  }
  return best;
}

}  // namespace vergence::test
