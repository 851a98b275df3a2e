#include <algorithm>

#include "mrf/schedules.h"

namespace vergence::mrf {
namespace {

/// Half a belief for each axis leads towards the optimum of the relaxed problem, but leaves near ties, which
/// neighbours break differently. Whole beliefs make them agree, so the share rises to 1 towards the end.
float share_at(float progress) {
  const float square = progress * progress;
  const float fourth_power = square * square;
  return 0.5F + 0.5F * fourth_power * fourth_power;
}

}  // namespace

std::int64_t tree_reweighted_floats(const Grid& grid) {
  // A GPU may also keep a message for each line.
  return (3 * grid.pixels() + std::max(grid.width, grid.height)) * grid.labels;
}

void solve_tree_reweighted(Context& context, const MrfOptions& options, ReadOut read_out) {
  const Grid grid = read_out.grid;
  const std::int64_t floats = grid.pixels() * grid.labels;
  const Array<float> sums(context, floats);
  const Array<float> row_messages(context, floats);
  const Array<float> column_messages(context, floats);
  // The last iteration, with its whole beliefs, solves a chain by itself.
  const int iterations = grid.width == 1 || grid.height == 1 ? 1 : options.iterations;

  const ChangeCost change_cost(options, read_out.label_count);
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const float share = share_at(static_cast<float>(iteration + 1) / static_cast<float>(iterations));
    for (const bool rows : {true, false}) {
      const bool is_first = rows && iteration == 0;
      const bool is_last = !rows && iteration + 1 == iterations;
      run(context, Sweep{.change_cost = change_cost,
                         .labels = grid.labels,
                         .lines = rows ? grid.height : grid.width,
                         .length = rows ? grid.width : grid.height,
                         .line_stride = rows ? grid.width : 1,
                         .step_stride = rows ? 1 : grid.width,
                         .weights = rows ? grid.right : grid.down,
                         .evidence = is_first ? grid.costs : sums.data(),
                         .messages = (rows ? row_messages : column_messages).data(),
                         .first_visit = iteration == 0,
                         .share = share,
                         .base = is_last ? sums.data() : grid.costs,
                         .sums = sums.data()});
    }
  }
  read_out.grid.costs = sums.data();
  run(context, read_out);
}

}  // namespace vergence::mrf
