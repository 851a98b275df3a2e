#include "core/device_guard.h"
#include "mrf/pixel_stages_math.h"
#include "mrf/warp_labels.cuh"

namespace vergence::mrf {
namespace gpu {
namespace {

constexpr int block_size = 128;

template <class Labels>
constexpr int threads_per_block = is_shared<Labels> ? warp_size : block_size;

template <class Stage>
__global__ void call_each(const Stage stage, std::int64_t count) {
  const std::int64_t index = std::int64_t{blockIdx.x} * block_size + threadIdx.x;
  if (index < count) stage(index);
}

/// A team visits each place from `begin` to `end`, where a row has `row_places`.
template <class Labels, class Stage>
__global__ void __launch_bounds__(threads_per_block<Labels>)
    visit_pixels(const Stage stage, int row_places, std::int64_t begin, std::int64_t end) {
  const std::int64_t place =
      begin + (blockIdx.x * threads_per_block<Labels> + threadIdx.x) / team_size<Labels>;
  const auto y = static_cast<int>(place / row_places);
  const Columns columns = columns_of(stage, y);
  const int x = columns.first + static_cast<int>(place - std::int64_t{y} * row_places) * columns.step;
  const bool has_pixel = place < end && x < stage.grid.width;
  if (is_shared<Labels> && !has_pixel) return;
  Labels labels = make_labels<Labels>(stage.grid.labels, has_pixel);
  visit(stage, labels, has_pixel ? Pixels{{x}, y} : Pixels{{0}, 0});
}

template <class Stage>
std::int64_t pixels_per_launch(const Stage& stage) {
  constexpr std::int64_t floats = std::int64_t{1} << 28;
  const std::int64_t pixels = floats / stage.grid.labels;
  if constexpr (std::is_same_v<Stage, Exchange>) {
    return std::min(pixels, messages_per_launch(stage.grid.labels, stage.change_cost) / 4);
  } else {
    return pixels;
  }
}

template <class Labels, class Stage>
void launch_visits(Context& context, const Stage& stage) {
  constexpr int threads = threads_per_block<Labels>;
  const int row_places = (stage.grid.width - 1) / columns_of(stage, 0).step + 1;
  const std::int64_t places = std::int64_t{row_places} * stage.grid.height;
  const std::size_t shared_bytes =
      Labels::scratch_floats(stage.grid.labels, rows_needed<Stage>) * sizeof(float);
  for (std::int64_t begin = 0; begin < places;) {
    const std::int64_t end = std::min(places, begin + pixels_per_launch(stage));
    const auto blocks = static_cast<unsigned>(((end - begin) * team_size<Labels> - 1) / threads + 1);
    visit_pixels<Labels><<<blocks, threads, shared_bytes, context.stream()>>>(stage, row_places, begin, end);
    check_launch("solve_mrf: a pass over the labels");
    begin = end;
  }
}

template <class Stage>
void launch_calls(Context& context, const Stage& stage) {
  const auto blocks = static_cast<unsigned>((stage.count() - 1) / block_size + 1);
  call_each<<<blocks, block_size, 0, context.stream()>>>(stage, stage.count());
  check_launch("solve_mrf: a pass over the pixels");
}

}  // namespace
}  // namespace gpu

void run_on_gpu(Context& context, const ScalarStage& stage) {
  const DeviceGuard guard(context);
  std::visit([&](const auto& chosen) { gpu::launch_calls(context, chosen); }, stage);
}

void run_on_gpu(Context& context, const PixelStage& stage) {
  const DeviceGuard guard(context);
  std::visit(
      [&](const auto& chosen) {
        gpu::with_label_vector(chosen.grid.labels, [&](auto type) {
          gpu::launch_visits<typename decltype(type)::type>(context, chosen);
        });
      },
      stage);
}

}  // namespace vergence::mrf
