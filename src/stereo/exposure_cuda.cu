// Measures exposure on the GPU, in one block.
#include <cub/block/block_reduce.cuh>

#include "core/cuda_check.h"
#include "core/device_guard.h"
#include "stereo/exposure_math.h"

namespace vergence::stereo_stages {
namespace {

constexpr int block_threads = 512;

struct Figures {
  std::int64_t left;
  std::int64_t right;
};
using Reduce = cub::BlockReduce<Figures, block_threads>;

/// A thread's share of the samples.
struct Samples {
  Sample own[exposure_samples / block_threads];
  Reduce::TempStorage& storage;
  Figures& broadcast;

  template <class Value, class Combine>
  VG_INLINE PerView reduce(const Value& value, const Combine& combine) {
    const auto both = [&](const Figures& a, const Figures& b) {
      return Figures{combine(a.left, b.left), combine(a.right, b.right)};
    };
    Figures figures{value(own[0], 0), value(own[0], 1)};
    VG_UNROLL
    for (int i = 1; i < exposure_samples / block_threads; ++i)
      figures = both(figures, {value(own[i], 0), value(own[i], 1)});
    figures = Reduce(storage).Reduce(figures, both);
    if (threadIdx.x == 0) broadcast = figures;
    __syncthreads();
    figures = broadcast;
    __syncthreads();
    return {figures.left, figures.right};
  }

  template <class Value>
  VG_INLINE PerView sum(const Value& value) {
    return reduce(value, [](std::int64_t a, std::int64_t b) { return a + b; });
  }

  template <class Value>
  VG_INLINE PerView greatest(const Value& value) {
    return reduce(value, [](std::int64_t a, std::int64_t b) { return a > b ? a : b; });
  }
};

__global__ __launch_bounds__(block_threads) void measure_exposure(
    const __grid_constant__ MeasureExposure stage) {
  __shared__ Reduce::TempStorage storage;
  __shared__ Figures broadcast;
  Samples samples{{}, storage, broadcast};
  VG_UNROLL
  for (int i = 0; i < exposure_samples / block_threads; ++i) {
    samples.own[i] = take_sample(stage.pictures, i * block_threads + threadIdx.x);
  }
  const std::array<Gain, 2> gains = gains_for(samples);
  if (threadIdx.x != 0) return;
  stage.gains[0] = gains[0];
  stage.gains[1] = gains[1];
}

}  // namespace

template <>
void Cuda::run(const Context& context, const MeasureExposure& stage) {
  const DeviceGuard guard(context);
  measure_exposure<<<1, block_threads, 0, context.stream()>>>(stage);
  check_launch("stereo: measuring exposure");
}

}  // namespace vergence::stereo_stages
