// The whole stereo call on a rendered street, with the pair already on the device.
#include "support/stereo_scene.h"
#include "support/timing.h"
#include "vergence/stereo.h"

namespace vergence::bench {
namespace {

void stereo_call(benchmark::State& state, Device device, StereoPreset preset, bool estimates_range = false) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const auto range = static_cast<int>(state.range(2));
  const test::StereoScene scene = test::street({state.range(0), state.range(1), 3}, range);
  const AnyImage left = clone(*context, scene.left_view());
  const AnyImage right = clone(*context, scene.right_view());
  const StereoOptions options{estimates_range ? std::nullopt : std::optional(range), 0, preset};
  time_calls(state, *context, [&] { stereo(*context, left, right, options); });
  state.counters["MiB"] = static_cast<double>(context->memory_usage().reserved) / (1 << 20);
  state.SetItemsProcessed(state.iterations() * state.range(0) * state.range(1) * range);
}

void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({160, 120, 16})->Args({640, 480, 64})->Args({1241, 377, 150})->Args({1280, 720, 128});
  benchmark->Args({1920, 1080, 128})->Args({3840, 2160, 256})->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(stereo_call, cuda_fast, Device::cuda(), StereoPreset::fast)->Apply(sizes);
BENCHMARK_CAPTURE(stereo_call, cuda_accurate, Device::cuda(), StereoPreset::accurate)->Apply(sizes);
BENCHMARK_CAPTURE(stereo_call, cuda_fast_estimated, Device::cuda(), StereoPreset::fast, true)->Apply(sizes);
BENCHMARK_CAPTURE(stereo_call, cpu_fast, Device::cpu(), StereoPreset::fast)->Apply(sizes);
BENCHMARK_CAPTURE(stereo_call, cpu_accurate, Device::cpu(), StereoPreset::accurate)->Apply(sizes);
BENCHMARK_CAPTURE(stereo_call, cpu_fast_estimated, Device::cpu(), StereoPreset::fast, true)->Apply(sizes);

}  // namespace
}  // namespace vergence::bench
