#include "core/device_guard.h"
#include "mrf/sweep_math.h"
#include "mrf/warp_labels.cuh"

namespace vergence::mrf {
namespace gpu {
namespace {

/// The steps of one launch. Where a sweep takes several, `carry` takes each line's message to the next.
struct Stretch {
  int begin;
  int end;
  float* carry;
};

// A line is one chain of dependent steps, and there are too few lines for other warps to hide the wait for
// memory. So a batch of steps is loaded while the batch before it is worked on.
template <class Labels, class Walk, class Row>
VG_INLINE void walk_in_registers(Labels& labels, const Walk& walk, Row& message, const Stretch& stretch) {
  // Small teams take less time over a step, and leave registers to spare.
  constexpr int batch = team_size<Labels> <= 8 ? 6 : 4;
  struct Step {
    StepInputs inputs;
    PerPixel<float> weights;
  };
  Step next[batch];
  const auto read_batch = [&](int first) {
    VG_UNROLL
    for (int i = 0; i < batch; ++i) {
      const int step = i < stretch.end - first ? first + i : stretch.end - 1;
      next[i] = {walk.read(labels, step, 0), walk.weights(step)};
    }
  };
  read_batch(stretch.begin);
  int first = stretch.begin;
  for (; stretch.end - first >= batch; first += batch) {
    Step current[batch];
    VG_UNROLL
    for (int i = 0; i < batch; ++i) current[i] = next[i];
    read_batch(first + batch);
    VG_UNROLL
    for (int i = 0; i < batch; ++i) {
      walk.advance(labels, message, first + i, current[i].weights, [&](int) { return current[i].inputs; });
    }
  }
  VG_UNROLL
  for (int i = 0; i < batch - 1; ++i) {
    if (i < stretch.end - first) {
      walk.advance(labels, message, first + i, next[i].weights, [&](int) { return next[i].inputs; });
    }
  }
}

// A step's inputs are too many for registers, so they are only called into the L2 cache.
template <class Walk, class Row>
VG_INLINE void walk_in_shared(SharedLabels& labels, const Walk& walk, Row& message, const Stretch& stretch) {
  constexpr int lookahead = 2;
  for (int step = stretch.begin; step < stretch.end; ++step) {
    for (int part = 0; lookahead < stretch.end - step && part < labels.parts() && labels.holds(part);
         ++part) {
      walk.announce(step + lookahead, labels.first_label(part), [](const float* address) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
      });
    }
    walk.advance(labels, message, step);
  }
}

// A block is one warp, which spreads the few warps over all multiprocessors.
template <class Labels, bool Backward, bool Short>
__global__ void __launch_bounds__(warp_size) walk_lines(const Sweep sweep, const Stretch stretch) {
  const std::int64_t line = (std::int64_t{blockIdx.x} * warp_size + threadIdx.x) / team_size<Labels>;
  Labels labels = make_labels<Labels>(sweep.labels, line < sweep.lines);
  const Walk<Backward, Short> walk(sweep, line);
  const Offsets carried = {line * sweep.labels};
  auto message = labels.row(0);
  for (int part = 0; part < labels.parts(); ++part) {
    message.set(part, stretch.begin > 0 ? load(labels, stretch.carry, carried, part) : splat(0));
  }
  if constexpr (is_shared<Labels>) {
    walk_in_shared(labels, walk, message, stretch);
  } else {
    walk_in_registers(labels, walk, message, stretch);
  }
  if (stretch.end == sweep.length) return;
  for (int part = 0; part < labels.parts(); ++part)
    store(labels, stretch.carry, carried, part, message.get(part));
}

template <class Labels, bool Backward>
void launch_walk(Context& context, const Sweep& sweep, int steps_per_launch, float* carry) {
  const auto kernel =
      sweep.change_cost.is_short() ? walk_lines<Labels, Backward, true> : walk_lines<Labels, Backward, false>;
  const auto blocks =
      static_cast<unsigned>((std::int64_t{sweep.lines} * team_size<Labels> - 1) / warp_size + 1);
  const std::size_t shared_bytes = Labels::scratch_floats(sweep.labels, 1) * sizeof(float);
  for (int begin = 0; begin < sweep.length;) {
    const int end = begin + std::min(steps_per_launch, sweep.length - begin);
    kernel<<<blocks, warp_size, shared_bytes, context.stream()>>>(sweep, {begin, end, carry});
    check_launch("solve_mrf: a sweep");
    begin = end;
  }
}

}  // namespace
}  // namespace gpu

void run_on_gpu(Context& context, const Sweep& sweep) {
  const DeviceGuard guard(context);
  // Fewer lines than this take no less time.
  constexpr int lines_at_once = 1024;
  const auto steps_per_launch = static_cast<int>(std::max<std::int64_t>(
      1, gpu::messages_per_launch(sweep.labels, sweep.change_cost) / std::max(sweep.lines, lines_at_once)));
  Buffer carry;
  if (steps_per_launch < sweep.length) carry = context.allocate(sizeof(float) * sweep.lines * sweep.labels);
  gpu::with_label_vector(sweep.labels, [&](auto type) {
    using Labels = typename decltype(type)::type;
    gpu::launch_walk<Labels, false>(context, sweep, steps_per_launch, static_cast<float*>(carry.data()));
    gpu::launch_walk<Labels, true>(context, sweep, steps_per_launch, static_cast<float*>(carry.data()));
  });
}

}  // namespace vergence::mrf
