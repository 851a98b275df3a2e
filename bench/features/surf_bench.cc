// SURF on a wall of blobs that is already on the device, and on the CPU beside OpenCV's SIFT.
#include <opencv2/features2d.hpp>

#include "support/blob_scene.h"
#include "support/timing.h"
#include "vergence/surf.h"

namespace vergence::bench {
namespace {

test::GreyPicture picture_for(const benchmark::State& state) {
  return test::BlobScene({state.range(0), state.range(1)}).photograph(1, 2);
}

void detect_and_describe(benchmark::State& state, Device device, SurfOptions options = {}) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const AnyImage image = clone(*context, picture_for(state).view());
  options.detect.max_keypoints = static_cast<int>(state.range(2));
  {
    const Keypoints found = surf(*context, image, options);
    const MemoryUsage usage = context->memory_usage();
    state.counters["keypoints"] = static_cast<double>(found.count(*context));
    // The descriptors come after the peak, unless they are the peak.
    const std::int64_t kept = usage.in_use - found.descriptors.pitch() * found.descriptors.height();
    state.counters["scratch_per_pixel"] =
        static_cast<double>(usage.peak_in_use - kept) / static_cast<double>(image.width() * image.height());
  }
  time_calls(state, *context, [&] { surf(*context, image, options); });
}

/// The last argument is the thread count, or 0 for all.
void beside_sift(benchmark::State& state) {
  Context context({.threads = state.range(3) == 0 ? std::nullopt : std::optional<int>(state.range(3))});
  cv::setNumThreads(context.threads());
  test::GreyPicture picture = picture_for(state);
  const cv::Mat image(static_cast<int>(state.range(1)), static_cast<int>(state.range(0)), CV_8U,
                      picture.pixels.data());
  const auto cap = static_cast<int>(state.range(2));
  const auto sift = cv::SIFT::create(cap);
  std::vector<cv::KeyPoint> keypoints;
  cv::Mat descriptors;
  time_beside_peer(
      state, context, [&] { surf(context, picture.view(), {{.max_keypoints = cap}}); },
      [&] { sift->detectAndCompute(image, cv::noArray(), keypoints, descriptors); });
}

/// Width, height and keypoints.
void sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Args({160, 120, 100})->Args({640, 480, 2000})->Args({1241, 377, 2000});
  benchmark->Args({1920, 1080, 10'000})->Args({3840, 2160, 40'000});
  benchmark->UseManualTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(detect_and_describe, cuda, Device::cuda())->Apply(sizes);
BENCHMARK_CAPTURE(detect_and_describe, cuda_upright, Device::cuda(), {.orientation = Orientation::upright})
    ->Apply(sizes);
BENCHMARK_CAPTURE(detect_and_describe, cuda_128, Device::cuda(), {.describe = {128}})->Apply(sizes);
BENCHMARK_CAPTURE(detect_and_describe, cuda_grid, Device::cuda(), {{.grid = {16, 16}}})->Apply(sizes);
BENCHMARK_CAPTURE(detect_and_describe, cpu, Device::cpu())->Apply(sizes);
BENCHMARK(beside_sift)
    ->Args({640, 480, 2000, 1})
    ->Args({1920, 1080, 10'000, 1})
    ->Args({640, 480, 2000, 0})
    ->Args({1920, 1080, 10'000, 0})
    ->Iterations(5)
    ->UseManualTime()
    ->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace vergence::bench
