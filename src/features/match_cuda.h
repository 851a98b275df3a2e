// What the matching kernels need of warps and blocks.
#pragma once

#include "core/warp_cuda.h"

namespace vergence::features::matching {

using namespace gpu;

VG_INLINE int lane() { return threadIdx.x % warp_size; }
VG_INLINE int warp_in_block() { return threadIdx.x / warp_size; }

/// The size of a block that calls `sum_in_block`.
inline constexpr int summing_threads = warp_size * warp_size;

struct BlockSum {
  int before;  ///< Of the earlier threads.
  int total;
};

VG_INLINE BlockSum sum_in_block(int value) {
  __shared__ int warp_sums[warp_size];
  const int in_warp = running_sum(value);
  if (lane() == warp_size - 1) warp_sums[warp_in_block()] = in_warp;
  __syncthreads();
  const int of_warp = warp_sums[lane()];
  __syncthreads();
  return {sum_across(lane() < warp_in_block() ? of_warp : 0) + in_warp - value, sum_across(of_warp)};
}

}  // namespace vergence::features::matching
