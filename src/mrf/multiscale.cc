// Felzenszwalb and Huttenlocher's schedule: checkerboard updates on a pyramid, from coarse to fine.
#include <iterator>
#include <vector>

#include "mrf/schedules.h"

namespace vergence::mrf {
namespace {

/// The finest level, and the sizes of the coarser ones.
std::vector<Grid> plan_levels(const Grid& finest, int depth) {
  std::vector<Grid> levels = {finest};
  while (std::ssize(levels) <= depth && levels.back().pixels() > 1) {
    const Grid& fine = levels.back();
    levels.push_back(
        {.width = (fine.width - 1) / 2 + 1, .height = (fine.height - 1) / 2 + 1, .labels = fine.labels});
  }
  return levels;
}

std::int64_t message_floats(const Grid& level) { return 4 * level.pixels() * level.labels; }

/// A message of zeros, and then every level's.
std::int64_t message_floats(const std::vector<Grid>& levels) {
  std::int64_t floats = levels.front().labels;
  for (const Grid& level : levels) floats += message_floats(level);
  return floats;
}

}  // namespace

std::int64_t multiscale_floats(const Grid& grid, const MrfOptions& options) {
  const std::vector<Grid> levels = plan_levels(grid, options.depth);
  std::int64_t floats = message_floats(levels);
  for (std::size_t i = 1; i < levels.size(); ++i) floats += OwnedGrid::floats(levels[i]);
  return floats;
}

void solve_multiscale(Context& context, const MrfOptions& options, ReadOut read_out) {
  std::vector<Grid> levels = plan_levels(read_out.grid, options.depth);
  std::vector<OwnedGrid> pyramid;
  for (std::size_t i = 1; i < levels.size(); ++i) {
    levels[i] = pyramid.emplace_back(context, levels[i]).grid();
    run(context, CoarsenCosts{levels[i], levels[i - 1]});
    run(context, CoarsenWeights{levels[i - 1], levels[i]});
  }

  const Array<float> messages(context, message_floats(levels));
  run(context, Clear{messages.data(), read_out.grid.labels});
  const ChangeCost change_cost(options, read_out.label_count);
  Inbox inbox{.messages = messages.data()};
  std::int64_t first = read_out.grid.labels;
  for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
    for (int loop = 0; loop < options.loops; ++loop) {
      for (const int colour : {0, 1}) {
        run(context, Exchange{*level, change_cost, inbox, messages.data() + first, colour});
        inbox = {messages.data(), first, level->width, level->height, 0};
      }
    }
    first += message_floats(*level);
    // Only the next level's first colour needs these messages, and it reads them where they are.
    if (std::next(level) != levels.rend()) inbox.levels_up = 1;
  }
  read_out.inbox = inbox;
  run(context, read_out);
}

}  // namespace vergence::mrf
