// Runs the per-pixel stages, and measures exposure, on the GPU.
#include <cub/block/block_reduce.cuh>
#include <variant>

#include "core/for_each_cuda.h"
#include "stereo/features_math.h"
#include "stereo/filters_math.h"

namespace vergence::gpu {
namespace {

template <class Stage>
struct Compute {
  Stage stage;

  VG_INLINE void operator()(int x, int y) const { compute(stage, x, y); }
};

constexpr int exposure_threads = 1024;

__global__ __launch_bounds__(exposure_threads) void measure_exposure(
    const __grid_constant__ st::MeasureExposure stage) {
  using Reduce = cub::BlockReduce<std::uint64_t, exposure_threads>;
  __shared__ Reduce::TempStorage storage;
  const st::Picture picture = stage.pictures[blockIdx.x];
  std::uint64_t sum = 0;
  VG_UNROLL
  for (int row = 0; row < st::exposure_samples; row += exposure_threads / st::exposure_samples) {
    sum += st::squared_luma_sample(picture, threadIdx.x % st::exposure_samples,
                                   row + threadIdx.x / st::exposure_samples);
  }
  sum = Reduce(storage).Sum(sum);
  if (threadIdx.x == 0) stage.gains[blockIdx.x] = st::gain_for(sum);
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence::stereo_stages {

template <>
void Cuda::run(const Context& context, const PixelStage& any_stage) {
  std::visit(
      [&]<class Stage>(const Stage& stage) {
        const auto plane = extent(stage);
        gpu::for_each_pixel(context, plane.width, plane.height, gpu::Compute<Stage>{stage});
      },
      any_stage);
}

template <>
void Cuda::run(const Context& context, const MeasureExposure& stage) {
  const DeviceGuard guard(context);
  gpu::measure_exposure<<<2, gpu::exposure_threads, 0, context.stream()>>>(stage);
  check_launch("stereo: measuring exposure");
}

}  // namespace vergence::stereo_stages
