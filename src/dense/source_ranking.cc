#include "dense/source_ranking.h"

#include <algorithm>
#include <numeric>

namespace vergence::reconstruction {
namespace {

/// Narrower angles measure depth poorly, and wider ones distort the window and hide more.
constexpr double narrowest_good_degrees = 5;
constexpr double widest_good_degrees = 25;
/// Beyond this difference in scale, a window in one view lacks the detail of the other's.
constexpr double greatest_good_magnification = 1.6;
/// The share of its merit that a candidate loses on the side of those before it, or gains opposite them.
/// What an edge hides from one side shows from the other.
constexpr double side_weight = 0.35;

double falling_beyond(double limit, double value) {
  return value <= limit ? 1 : (limit * limit) / (value * value);
}

}  // namespace

double point_merit(double degrees, double magnification) {
  return std::min(degrees / narrowest_good_degrees, 1.0) * falling_beyond(widest_good_degrees, degrees) *
         falling_beyond(greatest_good_magnification, std::max(magnification, 1 / magnification));
}

std::vector<int> ranked_sources(std::vector<Overlap> candidates, int most) {
  std::vector<int> ranked;
  std::array<double, 3> lean{};  // The sum of the directions to those ranked so far.
  const auto worth = [&](const Overlap& candidate) {
    const double distance = candidate.distance();
    const double along =
        std::inner_product(lean.begin(), lean.end(), candidate.baseline.begin(), 0.0) / distance;
    return std::pair(candidate.merit * (1 - side_weight * std::clamp(along, -1.0, 1.0)), -distance);
  };
  while (!candidates.empty() && std::ssize(ranked) < most) {
    const auto best = std::ranges::max_element(candidates, {}, worth);
    for (std::size_t axis = 0; axis < lean.size(); ++axis)
      lean[axis] += best->baseline[axis] / best->distance();
    ranked.push_back(best->view);
    candidates.erase(best);
  }
  return ranked;
}

}  // namespace vergence::reconstruction
