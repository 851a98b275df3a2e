// Quantises an image, and admits keypoints, on the GPU.
#include "core/for_each_cuda.h"
#include "features/surf_inputs_math.h"

namespace vergence::surf_stages {
namespace {

constexpr int rows_per_thread = 4;

template <class T>
struct QuantiseRows {
  Quantise stage;

  VG_INLINE void operator()(int x, int group) const {
    const Quantiser quantiser(stage);
    if (x == 0 && group == 0) stage.facts->levels_per_value = quantiser.levels_per_value();
    VG_UNROLL
    for (int i = 0; i < rows_per_thread; ++i) {
      const int y = ::min(group * rows_per_thread + i, stage.counts.height - 1);
      const float value = __ldg(row_of<T>(stage, y) + x);
      stage.counts.row(y)[x] = quantiser(value);
      if (!is_number(value)) stage.facts->fault = DataFault::image;
    }
  }
};

/// One block.
__global__ void admit(const __grid_constant__ Admit stage) {
  bool are_sound = true;
  for (int row = threadIdx.x; row < stage.keypoints.rows.count(); row += blockDim.x)
    are_sound &= is_sound(stage.keypoints, row);
  const bool all_are_sound = __syncthreads_and(are_sound) != 0;
  if (threadIdx.x == 0) *stage.tally = tally_of(stage, all_are_sound);
}

}  // namespace

template <>
void Cuda::run(const Context& context, const Quantise& stage) {
  with_type(stage, [&]<class T>(T /*type*/) {
    gpu::for_each_pixel(context, stage.counts.width, divide_up(stage.counts.height, rows_per_thread),
                        QuantiseRows<T>{stage});
  });
}

template <>
void Cuda::run(const Context& context, const Admit& stage) {
  const DeviceGuard guard(context);
  admit<<<1, 1024, 0, context.stream()>>>(stage);
  check_launch("surf");
}

}  // namespace vergence::surf_stages
