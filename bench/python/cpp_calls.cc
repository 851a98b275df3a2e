// The C++ side of overhead.py. Loaded into its process, so that both sides can be timed in turns.
#include <chrono>
#include <map>

#include "vergence/mrf.h"
#include "vergence/stereo.h"

namespace {

using namespace vergence;

/// With one thread, or on the default stream.
Context& context_on(bool gpu) {
  static std::map<bool, Context> contexts;
  const ContextOptions options =
      gpu ? ContextOptions{.device = Device::cuda(), .stream = nullptr} : ContextOptions{.threads = 1};
  return contexts.try_emplace(gpu, options).first->second;
}

template <class Call>
double seconds_of(int calls, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

/// The host's time for `calls` calls on a grey pair, without waiting for a GPU.
extern "C" double time_stereo(int calls, bool gpu, int width, int height, int labels,
                              const std::uint8_t* left, const std::uint8_t* right) {
  Context& context = context_on(gpu);
  const ImageView left_view = view_of(left, {width, height}, context.device());
  const ImageView right_view = view_of(right, {width, height}, context.device());
  return seconds_of(calls, [&] {
    stereo(context, left_view, right_view, {.max_disparity = labels, .preset = StereoPreset::fast});
  });
}

extern "C" double time_solve_mrf(int calls, bool gpu, int width, int height, int labels, const float* costs,
                                 const float* weights) {
  Context& context = context_on(gpu);
  const ImageView cost_view = view_of(costs, {width, height, labels}, context.device());
  const ImageView weight_view = view_of(weights, {width, height}, context.device());
  return seconds_of(calls,
                    [&] { solve_mrf(context, cost_view, weight_view, weight_view, {.iterations = 1}); });
}
