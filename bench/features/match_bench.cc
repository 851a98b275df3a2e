// Matching on each device, and beside OpenCV's BFMatcher on the CPU with the same threads, in alternation.
#include <opencv2/features2d.hpp>
#include <random>
#include <vector>

#include "support/timing.h"
#include "vergence/match.h"

namespace vergence::bench {
namespace {

/// Unit rows near a surface of few dimensions, as real descriptors are.
cv::Mat descriptors(std::int64_t rows, std::int64_t length, int seed) {
  constexpr int dimensions = 12;
  cv::Mat basis(dimensions, length, CV_32F);
  cv::RNG(1).fill(basis, cv::RNG::NORMAL, 0, 1);
  cv::Mat weights(rows, dimensions, CV_32F);
  cv::RNG(seed).fill(weights, cv::RNG::NORMAL, 0, 1);
  cv::Mat table = cv::abs(weights * basis);
  for (int row = 0; row < rows; ++row) cv::normalize(table.row(row), table.row(row));
  return table;
}

ImageView view_of_table(const cv::Mat& table) {
  return view_of(table.ptr<float>(), {table.cols, table.rows});
}

/// The arguments are the rows on each side, the length, and whether to cross-check.
void match_sets(benchmark::State& state, Device device) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const AnyImage a = clone(*context, view_of_table(descriptors(state.range(0), state.range(1), 2)));
  const AnyImage b = clone(*context, view_of_table(descriptors(state.range(0), state.range(1), 3)));
  time_calls(state, *context, [&] { match(*context, a, b, {.cross_check = state.range(2) != 0}); });
  state.counters["peak_MiB"] = static_cast<double>(context->memory_usage().peak_in_use) / (1 << 20);
}

/// Keypoints spread over 1920x1080, with a quarter as many in each octave as in the one before.
Keypoints scattered(Context& context, std::int64_t rows, int seed) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> share;
  std::vector<float> xy;
  std::vector<float> size;
  std::vector<int> octave;
  std::vector<int> sign;
  for (int row = 0; row < rows; ++row) {
    xy.insert(xy.end(), {1920 * share(random), 1080 * share(random)});
    octave.push_back(std::min(std::geometric_distribution<int>(0.75)(random), 3));
    size.push_back(std::ldexp(12 + 12 * share(random), octave.back()));
    sign.push_back(share(random) < 0.5F ? 1 : -1);
  }
  const auto upload = [&]<class T>(Image<T>& member, const T* values, std::int64_t width) {
    member = Image<T>(context, {width, rows});
    copy(context, view_of(values, member.shape()), member);
  };
  Keypoints keypoints;
  upload(keypoints.xy, xy.data(), 2);
  upload(keypoints.size, size.data(), 1);
  upload(keypoints.octave, octave.data(), 1);
  upload(keypoints.sign, sign.data(), 1);
  upload(keypoints.descriptors, descriptors(rows, 64, seed).ptr<float>(), 64);
  return keypoints;
}

void match_along_rows(benchmark::State& state, Device device) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const Keypoints left = scattered(*context, state.range(0), 2);
  const Keypoints right = scattered(*context, state.range(0), 3);
  time_calls(state, *context, [&] { match_stereo(*context, left, right); });
}

/// The arguments are the rows on each side, the length, and the thread count, or 0 for all.
void beside_bf_matcher(benchmark::State& state) {
  Context context({.threads = state.range(2) == 0 ? std::nullopt : std::optional<int>(state.range(2))});
  cv::setNumThreads(context.threads());
  const cv::Mat a = descriptors(state.range(0), state.range(1), 2);
  const cv::Mat b = descriptors(state.range(0), state.range(1), 3);
  const cv::BFMatcher matcher(cv::NORM_L2);
  const auto theirs = [&] {
    std::vector<std::vector<cv::DMatch>> nearest;
    matcher.knnMatch(a, b, nearest, 2);
  };
  const auto ours = [&] { match(context, view_of_table(a), view_of_table(b)); };
  time_beside_peer(state, context, ours, theirs);
}

void in_microseconds(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Unit(benchmark::kMicrosecond);
}

void set_sizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgsProduct({{2000, 10'000}, {64, 128, 256}, {0}})
      ->Args({10'000, 64, 1})
      ->Apply(in_microseconds);
}

void keypoint_counts(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(2000)->Arg(10'000)->Arg(100'000)->Apply(in_microseconds);
}

BENCHMARK_CAPTURE(match_sets, cpu, Device::cpu())->Apply(set_sizes);
BENCHMARK_CAPTURE(match_sets, cuda, Device::cuda())->Apply(set_sizes)->Args({125'000, 64, 0});
BENCHMARK_CAPTURE(match_along_rows, cpu, Device::cpu())->Apply(keypoint_counts);
BENCHMARK_CAPTURE(match_along_rows, cuda, Device::cuda())->Apply(keypoint_counts);
BENCHMARK(beside_bf_matcher)
    ->ArgsProduct({{3, 10, 20, 30, 200}, {128}, {1}})
    ->Iterations(200)
    ->Apply(in_microseconds);
BENCHMARK(beside_bf_matcher)
    ->ArgsProduct({{2000, 10'000}, {64, 128}, {1, 0}})
    ->Iterations(3)
    ->Apply(in_microseconds);

}  // namespace
}  // namespace vergence::bench
