#include <algorithm>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "support/timing.h"
#include "vergence/mrf.h"

namespace vergence::bench {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

AnyImage random_image(Context& context, const Shape& shape, float largest) {
  std::vector<float> values(shape.width * shape.height * shape.channels);
  std::minstd_rand engine;
  std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(0, largest)(engine); });
  return clone(context, view_of(values.data(), shape));
}

/// How often a call reads or writes a value per pixel and label, caches aside.
double volumes_moved(const MrfOptions& options) {
  // Costs are read and written on the way in, and beliefs on the way out.
  constexpr double in_and_out = 4;
  // Along each axis, three volumes forward and five back.
  if (options.schedule == MrfSchedule::tree_reweighted) return in_and_out + 16.0 * options.iterations;
  // A loop reads costs and four messages and writes four, on a pyramid of 4/3 the size.
  return in_and_out + 4 + (9.0 * options.loops + 1.25) * 4 / 3;
}

/// The whole call, with the data on the device.
void solve(benchmark::State& state, Device device, const MrfOptions& options) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const Shape grid{state.range(0), state.range(1)};
  const AnyImage costs = random_image(*context, {grid.width, grid.height, state.range(2)}, 100);
  const AnyImage weights = random_image(*context, grid, 20);
  time_calls(state, *context, [&] { solve_mrf(*context, costs, weights, weights, options); });
  const auto volume_bytes = static_cast<double>(costs.pitch() * costs.height());
  state.SetBytesProcessed(state.iterations() *
                          static_cast<std::int64_t>(volumes_moved(options) * volume_bytes));
}

void add(const std::string& name, const MrfOptions& options,
         const std::vector<std::vector<std::int64_t>>& sizes) {
  for (const Device device : {Device::cpu(), Device::cuda()}) {
    const std::string full_name = "solve_mrf/" + name + (device.is_cuda() ? "/cuda" : "/cpu");
    auto* added = benchmark::RegisterBenchmark(full_name.c_str(), solve, device, options);
    added->ArgNames({"width", "height", "labels"})->UseManualTime()->Unit(benchmark::kMillisecond);
    for (const auto& size : sizes) added->Args(size);
  }
}

[[maybe_unused]] const bool registered = [] {
  const std::vector<std::vector<std::int64_t>> sizes = {{640, 480, 2},  {640, 480, 8},    {640, 480, 16},
                                                        {640, 480, 64}, {1920, 1080, 16}, {320, 240, 256}};
  add("10_iterations", {.iterations = 10}, sizes);
  add("multiscale", {.schedule = MrfSchedule::multiscale}, sizes);
  add("1_iteration_untruncated_linear", {.truncate = infinity, .iterations = 1},
      {{160, 120, 256}, {160, 120, 1024}});
  add("1_iteration_untruncated_quadratic",
      {.smoothness = Smoothness::quadratic, .truncate = infinity, .iterations = 1},
      {{160, 120, 256}, {160, 120, 1024}});
  return true;
}();

}  // namespace
}  // namespace vergence::bench
