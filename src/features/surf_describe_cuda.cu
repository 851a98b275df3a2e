// Orients and describes on the GPU, half a warp for each keypoint.
#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "features/surf_patch_math.h"

namespace vergence::gpu {
namespace {

constexpr int keypoints_per_block = 4;

struct HalfWarp {
  template <class Body>
  VG_INLINE void for_each_vector(const Body& body) const {
    body(threadIdx.x % patch_lanes);
  }

  template <class Body>
  VG_INLINE void for_each(int count, const Body& body) const {
    for (int index = threadIdx.x % patch_lanes; index < count; index += patch_lanes) body(index);
  }

  VG_INLINE void synchronise() const { __syncwarp(0xFFFFU << (threadIdx.x & patch_lanes)); }
};

template <int Length>
__global__ void __launch_bounds__(keypoints_per_block* patch_lanes)
    describe(const __grid_constant__ sf::Describe stage) {
  struct Padded : Patch<HalfWarp>::Scratch {
    float other_banks[patch_lanes];  // For the warp's other half.
  };
  __shared__ Padded scratch[keypoints_per_block];
  const int team = threadIdx.x / patch_lanes;
  const int row = blockIdx.x * keypoints_per_block + team;
  await_earlier_work();
  if (row < stage.keypoints.rows.capacity) Patch<HalfWarp>::run<Length>(stage, {}, scratch[team], row);
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void surf_stages::Cuda::run(const Context& context, const Describe& stage) {
  using namespace gpu;
  const DeviceGuard guard(context);
  const int length = stage.descriptors.width;
  const auto kernel = length == 0 ? describe<0> : length == 64 ? describe<64> : describe<128>;
  launch_early(context, "surf", kernel, divide_up(stage.keypoints.rows.capacity, keypoints_per_block),
               keypoints_per_block * patch_lanes, stage);
}

}  // namespace vergence
