// Stages without a loop over labels. Each is called for every index below its count(), in any order.
#pragma once

#include <cstdint>

#include "mrf/change_cost.h"
#include "mrf/grid.h"
#include "mrf/problem.h"

namespace vergence::mrf {

struct Clear {
  float* values;
  std::int64_t size;

  std::int64_t count() const { return size; }
  VG_HOST_DEVICE void operator()(std::int64_t index) const { values[index] = 0; }
};

/// Follows ImportCosts. A weight that is not accepted becomes 0, and marks its pixel.
struct ImportWeights {
  Problem problem;
  Grid grid;
  std::uint8_t* faulty;

  std::int64_t count() const { return grid.pixels(); }
  VG_HOST_DEVICE void operator()(std::int64_t pixel) const {
    const std::int64_t y = pixel / grid.width;
    const std::int64_t x = pixel - y * grid.width;
    const float right = x + 1 < grid.width ? problem.right.row(y)[x] : 0;
    const float down = y + 1 < grid.height ? problem.down.row(y)[x] : 0;
    if (!is_weight(right) || !is_weight(down)) faulty[pixel] = 1;
    grid.right[pixel] = scaled(right);
    grid.down[pixel] = scaled(down);
  }

  // Adding 0 turns -0 into 0, since the devices do not agree on which of the two is less.
  VG_HOST_DEVICE static float scaled(float weight) {
    return is_weight(weight) ? weight * working_scale + 0 : 0;
  }
};

/// Each level holds a quarter of its blocks' sums, so that no depth overflows.
inline constexpr float level_scale = 0.25F;

/// Adds the pairs of edges that cross from one 2x2 block to the next.
struct CoarsenWeights {
  Grid fine;
  Grid coarse;

  std::int64_t count() const { return coarse.pixels(); }
  VG_HOST_DEVICE void operator()(std::int64_t pixel) const {
    const auto y = static_cast<int>(2 * (pixel / coarse.width));
    const auto x = static_cast<int>(2 * (pixel % coarse.width));
    coarse.right[pixel] = (at(fine.right, x + 1, y) + at(fine.right, x + 1, y + 1)) * level_scale;
    coarse.down[pixel] = (at(fine.down, x, y + 1) + at(fine.down, x + 1, y + 1)) * level_scale;
  }

  VG_HOST_DEVICE float at(const float* weights, int x, int y) const {
    return x < fine.width && y < fine.height ? weights[fine.pixel(x, y)] : 0;
  }
};

/// The energy is summed in a tree with this many branches at each node, which fixes its rounding.
inline constexpr std::int64_t summary_branches = 16;

constexpr std::int64_t summaries_of(std::int64_t count) {
  return (count + summary_branches - 1) / summary_branches;
}

/// Joins the summaries of node `node`'s branches, which are `branch(i)` for i below `count`.
template <class Branch>
VG_HOST_DEVICE Summary join_branches(std::int64_t node, std::int64_t count, const Branch& branch) {
  Summary joined;
  const std::int64_t first = node * summary_branches;
  for (std::int64_t i = first; i < first + summary_branches && i < count; ++i) {
    const Summary next = branch(i);
    joined.energy += next.energy;
    if (!joined.fault) joined.fault = next.fault;
  }
  return joined;
}

struct SummarisePixels {
  Problem problem;
  ChangeCost change_cost;
  const std::int32_t* labels;
  const std::uint8_t* faulty;
  Summary* summaries;

  std::int64_t count() const { return summaries_of(problem.pixels()); }
  VG_HOST_DEVICE void operator()(std::int64_t node) const {
    summaries[node] = join_branches(node, problem.pixels(), [&](std::int64_t i) { return summarise(i); });
  }

  VG_HOST_DEVICE Summary summarise(std::int64_t pixel) const {
    const auto y = static_cast<int>(pixel / problem.width());
    const auto x = static_cast<int>(pixel % problem.width());
    if (faulty[pixel] != 0) return {0, find_fault(problem, x, y)};
    const int label = labels[pixel];
    double energy = problem.costs.row(y)[std::int64_t{x} * problem.labels + label];
    if (x + 1 < problem.width()) {
      energy += double{problem.right.row(y)[x]} * change_cost(label - labels[pixel + 1]);
    }
    if (y + 1 < problem.height()) {
      energy += double{problem.down.row(y)[x]} * change_cost(label - labels[pixel + problem.width()]);
    }
    return {energy, {}};
  }
};

struct JoinSummaries {
  const Summary* branches;
  std::int64_t size;
  Summary* summaries;

  std::int64_t count() const { return summaries_of(size); }
  VG_HOST_DEVICE void operator()(std::int64_t node) const {
    summaries[node] = join_branches(node, size, [&](std::int64_t i) { return branches[i]; });
  }
};

}  // namespace vergence::mrf
