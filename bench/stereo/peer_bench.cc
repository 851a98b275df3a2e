// Each preset beside its peer in OpenCV, on the CPU, with the same grey pair and threads, in alternation.
#include <opencv2/calib3d.hpp>

#include "support/stereo_scene.h"
#include "support/timing.h"
#include "vergence/stereo.h"

namespace vergence::bench {
namespace {

void beside_sgbm(benchmark::State& state, StereoPreset preset, int mode) {
  Context context({.threads = state.range(3) == 0 ? std::nullopt : std::optional<int>(state.range(3))});
  cv::setNumThreads(context.threads());
  const auto range = static_cast<int>(state.range(2));
  test::StereoScene scene = test::street({state.range(0), state.range(1)}, range);
  const cv::Mat left(scene.shape.height, scene.shape.width, CV_8U, scene.left.data());
  const cv::Mat right(left.size(), CV_8U, scene.right.data());
  cv::Mat disparity;
  const auto sgbm = cv::StereoSGBM::create(0, range, 3, 72, 144, 1, 15, 10, 200, 1, mode);
  const auto theirs = [&] { sgbm->compute(left, right, disparity); };
  const auto ours = [&] { stereo(context, scene.left_view(), scene.right_view(), {range, 0, preset}); };
  time_beside_peer(state, context, ours, theirs);
}

/// The last argument is the thread count, or 0 for all.
void sizes(benchmark::internal::Benchmark* benchmark) {
  for (const int threads : {1, 0}) {
    benchmark->Args({320, 240, 32, threads})->Args({640, 480, 64, threads});
    benchmark->Args({1241, 377, 144, threads})->Args({1920, 1080, 128, threads});
  }
  benchmark->Iterations(10)->UseManualTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(beside_sgbm, fast_3way, StereoPreset::fast, cv::StereoSGBM::MODE_SGBM_3WAY)->Apply(sizes);
BENCHMARK_CAPTURE(beside_sgbm, accurate_hh, StereoPreset::accurate, cv::StereoSGBM::MODE_HH)->Apply(sizes);

}  // namespace
}  // namespace vergence::bench
