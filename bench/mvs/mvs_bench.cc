// PatchMatch and fusion apart, on rendered scenes that are already on the device. An item is a view's pixel.
#include <map>
#include <numeric>
#include <tuple>

#include "support/scene_views.h"
#include "support/timing.h"

namespace vergence::bench {
namespace {

using test::RenderedScene;
using test::SceneKind;

/// Kept, because rendering takes longer than most of what is timed.
const RenderedScene& scene_for(const benchmark::State& state, SceneKind kind) {
  static std::map<std::tuple<SceneKind, std::int64_t>, RenderedScene> scenes;
  return scenes.try_emplace({kind, state.range(0)}, kind, state.range(0), state.range(1), state.range(2))
      .first->second;
}

void report(benchmark::State& state, const Context& context) {
  state.counters["peak_MiB"] = static_cast<double>(context.memory_usage().peak_in_use) / (1 << 20);
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1) * state.range(2));
}

void patch_match(benchmark::State& state, Device device, MvsPreset preset,
                 SceneKind kind = SceneKind::textured) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const RenderedScene& scene = scene_for(state, kind);
  std::vector<AnyImage> images;
  images.reserve(scene.views.size());
  for (const test::RenderedView& view : scene.views) images.push_back(clone(*context, view.image()));
  const std::vector<multiview::ViewPlan> plans = test::plans_of(scene);
  multiview::PatchMatchJob job{.views = plans,
                               .options = {.preset = preset},
                               .wanted = std::vector<int>(plans.size()),
                               .image = [&](int view) -> ImageView { return images[view]; },
                               .solved = [](int, const multiview::SolvedView&) {}};
  std::ranges::iota(job.wanted, 0);
  time_calls(state, *context, [&] { multiview::patch_match(*context, job); });
  report(state, *context);
}

/// Of exact maps, in which every pixel has a depth.
void fusion(benchmark::State& state, Device device) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const auto views = test::exact_maps_of(*context, scene_for(state, SceneKind::textured));
  Rejections rejections;
  time_calls(state, *context,
             [&] { state.counters["points"] = test::fuse_all(*context, views, {}, rejections).size(); });
  report(state, *context);
}

/// Width, height and views.
void small_sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({160, 120, 5})->Args({640, 480, 8})->UseManualTime()->Unit(benchmark::kMillisecond);
}

void all_sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Apply(small_sizes)->Args({3072, 2048, 11});
}

BENCHMARK_CAPTURE(patch_match, cuda_fast, Device::cuda(), MvsPreset::fast)->Apply(all_sizes);
BENCHMARK_CAPTURE(patch_match, cuda_accurate, Device::cuda(), MvsPreset::accurate)->Apply(all_sizes);
BENCHMARK_CAPTURE(patch_match, cuda_accurate_blank_walls, Device::cuda(), MvsPreset::accurate,
                  SceneKind::blank_walls)
    ->Apply(small_sizes);
BENCHMARK_CAPTURE(fusion, cuda, Device::cuda())->Apply(all_sizes);
BENCHMARK_CAPTURE(patch_match, cpu_fast, Device::cpu(), MvsPreset::fast)->Apply(all_sizes);
BENCHMARK_CAPTURE(patch_match, cpu_accurate, Device::cpu(), MvsPreset::accurate)->Apply(all_sizes);
BENCHMARK_CAPTURE(patch_match, cpu_accurate_blank_walls, Device::cpu(), MvsPreset::accurate,
                  SceneKind::blank_walls)
    ->Apply(small_sizes);
BENCHMARK_CAPTURE(fusion, cpu, Device::cpu())->Apply(all_sizes);

}  // namespace
}  // namespace vergence::bench
