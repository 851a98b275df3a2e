#include <vector>

#include "support/timing.h"
#include "vergence/image.h"

namespace vergence::bench {
namespace {

/// Host time, since a warm allocation queues nothing.
void allocate_and_free(benchmark::State& state, Device device, Memory memory) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const auto make_image = [&] { return Image<std::uint8_t>(*context, {1920, 1080}, {memory, true}); };
  make_image();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(make_image().data());
}
BENCHMARK_CAPTURE(allocate_and_free, cpu, Device::cpu(), Memory::device);
BENCHMARK_CAPTURE(allocate_and_free, cuda, Device::cuda(), Memory::device);
BENCHMARK_CAPTURE(allocate_and_free, pinned, Device::cuda(), Memory::pinned);

/// A 3840x2160 RGB image into pitched rows. Bytes are those read plus those written.
void copy_image(benchmark::State& state, Device device) {
  auto context = open_context(state, {.device = device});
  if (!context) return;
  const Shape shape{3840, 2160, 3};
  const std::vector<std::uint8_t> pixels(shape.width * shape.height * shape.channels, 1);
  const AnyImage source = clone(*context, view_of(pixels.data(), shape));
  ImageView view = source.view();
  if (state.range(0) != 0)
    view.strides = {.row = shape.width, .column = 1, .channel = shape.width * shape.height};
  Image<std::uint8_t> destination(*context, shape, {.pitched = true});
  time_calls(state, *context, [&] { copy(*context, view, destination); });
  state.SetBytesProcessed(state.iterations() * 2 * std::ssize(pixels));
}
BENCHMARK_CAPTURE(copy_image, cpu, Device::cpu())->ArgName("planar")->DenseRange(0, 1)->UseManualTime();
BENCHMARK_CAPTURE(copy_image, cuda, Device::cuda())->ArgName("planar")->DenseRange(0, 1)->UseManualTime();

}  // namespace
}  // namespace vergence::bench
