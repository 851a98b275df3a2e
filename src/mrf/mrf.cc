#include "vergence/mrf.h"

#include <fmt/core.h>

#include "core/require_memory.h"
#include "core/rows.h"
#include "core/sizes.h"
#include "mrf/checks.h"
#include "mrf/schedules.h"

namespace vergence {
namespace mrf {
namespace {

Grid grid_for(const Shape& costs) {
  return {.width = static_cast<int>(costs.width),
          .height = static_cast<int>(costs.height),
          .labels = padded_labels(static_cast<int>(costs.channels))};
}

/// The results and the working memory.
std::int64_t bytes_needed(const Shape& costs, const MrfOptions& options) {
  const Grid grid = grid_for(costs);
  // Below this no count of floats overflows.
  if (saturating_product({grid.pixels(), grid.labels, 64}) == too_many_bytes) return too_many_bytes;
  const std::int64_t schedule = options.schedule == MrfSchedule::multiscale ? multiscale_floats(grid, options)
                                                                            : tree_reweighted_floats(grid);
  const std::int64_t results = grid.pixels() * (costs.channels + 1);
  // The summaries come after the schedule, in less memory than it has given back.
  return (OwnedGrid::floats(grid) + schedule + results) * std::int64_t{sizeof(float)} + grid.pixels();
}

/// Sums the energy and finds the first fault, into one Summary on the device.
Buffer summarise(Context& context, SummarisePixels pixels) {
  const auto allocate = [&](std::int64_t count) { return context.allocate(count * sizeof(Summary)); };
  Buffer summaries = allocate(pixels.count());
  pixels.summaries = static_cast<Summary*>(summaries.data());
  run(context, pixels);
  for (std::int64_t count = pixels.count(); count > 1; count = summaries_of(count)) {
    const Buffer branches = std::exchange(summaries, allocate(summaries_of(count)));
    run(context, JoinSummaries{static_cast<const Summary*>(branches.data()), count,
                               static_cast<Summary*>(summaries.data())});
  }
  return summaries;
}

/// Nothing is cached, because the replay of a graph rewrites a result.
Summary read_checked(Context& context, const Buffer& on_device) {
  const Shape bytes{sizeof(Summary), 1};
  Summary summary;
  copy(context, view_of(static_cast<const std::uint8_t*>(on_device.data()), bytes, on_device.device()),
       view_of(reinterpret_cast<std::uint8_t*>(&summary), bytes));
  throw_if_found(summary.fault);
  return summary;
}

}  // namespace
}  // namespace mrf

const Image<std::int32_t>& MrfResult::labels(Context& context) const {
  mrf::read_checked(context, summary_);
  return labels_;
}

const Image<float>& MrfResult::beliefs(Context& context) const {
  mrf::read_checked(context, summary_);
  return beliefs_;
}

double MrfResult::energy(Context& context) const { return mrf::read_checked(context, summary_).energy; }

MrfResult solve_mrf(Context& context, ImageView costs, ImageView right, ImageView down,
                    const MrfOptions& options) {
  using namespace mrf;
  check_options(options);
  check_views(context, costs, right, down);
  const Shape& shape = costs.shape;
  require_memory(
      context,
      saturating_sum({bytes_needed(shape, options), InputRows::bytes_needed(context, costs),
                      InputRows::bytes_needed(context, right), InputRows::bytes_needed(context, down)}),
      fmt::format("solve_mrf: a {}x{} grid with {} labels", shape.width, shape.height, shape.channels));
  check_host_values(context, costs, right, down);

  const InputRows cost_rows(context, costs, "solve_mrf: costs");
  const InputRows right_rows(context, right, "solve_mrf: right");
  const InputRows down_rows(context, down, "solve_mrf: down");
  const Problem problem{cost_rows.plane<float>(), right_rows.plane<float>(), down_rows.plane<float>(),
                        static_cast<int>(shape.channels)};
  const OwnedGrid working(context, grid_for(shape));
  const Array<std::uint8_t> faulty(context, problem.pixels());
  run(context, ImportCosts{working.grid(), problem, faulty.data()});
  run(context, ImportWeights{problem, working.grid(), faulty.data()});

  Image<std::int32_t> labels(context, {shape.width, shape.height}, {Memory::result});
  Image<float> beliefs(context, shape, {Memory::result});
  const ReadOut read_out{working.grid(), {}, problem.labels, labels.data(), beliefs.data()};
  (options.schedule == MrfSchedule::multiscale ? solve_multiscale : solve_tree_reweighted)(context, options,
                                                                                           read_out);

  Buffer summary = summarise(
      context, {problem, ChangeCost(options, problem.labels), labels.data(), faulty.data(), nullptr});
  return {std::move(labels), std::move(beliefs), std::move(summary)};
}

}  // namespace vergence
