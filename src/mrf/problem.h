// The caller's problem, and the values in it that are not accepted.
#pragma once

#include <cstdint>
#include <limits>

#include "core/plane.h"

namespace vergence::mrf {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr int most_labels = 1024;

struct Problem {
  Plane<const float> costs;
  Plane<const float> right;
  Plane<const float> down;
  int labels = 0;

  VG_HOST_DEVICE int width() const { return costs.width; }
  VG_HOST_DEVICE int height() const { return costs.height; }
  VG_HOST_DEVICE std::int64_t pixels() const { return std::int64_t{width()} * height(); }
};

struct Fault {
  enum class Kind : std::uint8_t { none, cost, all_forbidden, right_weight, down_weight };

  Kind kind = Kind::none;
  int x = 0;
  int y = 0;
  int label = 0;
  float value = 0;

  VG_HOST_DEVICE explicit operator bool() const { return kind != Kind::none; }
};

VG_HOST_DEVICE inline bool is_weight(float value) { return value >= 0 && value < infinity; }

/// The first fault of a pixel, in its costs and then in its weights. A plane without data is passed over.
VG_HOST_DEVICE inline Fault find_fault(const Problem& problem, int x, int y) {
  if (problem.costs.data != nullptr) {
    const float* costs = problem.costs.row(y) + std::int64_t{x} * problem.labels;
    int accepted = 0;
    int allowed = 0;
    for (int label = 0; label < problem.labels; ++label) {  // Without an exit, so that it vectorises.
      accepted += costs[label] > -infinity ? 1 : 0;
      allowed += costs[label] < infinity ? 1 : 0;
    }
    if (accepted < problem.labels) {
      int label = 0;
      while (costs[label] > -infinity) ++label;
      return {Fault::Kind::cost, x, y, label, costs[label]};
    }
    if (allowed == 0) return {Fault::Kind::all_forbidden, x, y, 0, infinity};
  }
  if (problem.right.data != nullptr && x + 1 < problem.width() && !is_weight(problem.right.row(y)[x])) {
    return {Fault::Kind::right_weight, x, y, 0, problem.right.row(y)[x]};
  }
  if (problem.down.data != nullptr && y + 1 < problem.height() && !is_weight(problem.down.row(y)[x])) {
    return {Fault::Kind::down_weight, x, y, 0, problem.down.row(y)[x]};
  }
  return {};
}

/// Of a run of pixels: their energy, and their first fault.
struct Summary {
  double energy = 0;
  Fault fault;
};

}  // namespace vergence::mrf
