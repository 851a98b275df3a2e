// Runs a per-pixel functor on the GPU, a thread for each pixel.
#pragma once

#include "core/cuda_check.h"
#include "core/device_guard.h"
#include "core/rounding.h"
#include "core/warp_cuda.h"
#include "vergence/context.h"

namespace vergence::gpu {

/// Specialise it for a functor that needs other blocks.
template <class Functor>
struct PixelBlocks {
  /// Of a warp each.
  static constexpr int rows = 8;
  /// The compiler limits the registers so that this many blocks fit on a multiprocessor. With 0 it chooses.
  static constexpr int resident = 0;
};

template <class Functor>
__global__ void __launch_bounds__(warp_size* PixelBlocks<Functor>::rows, PixelBlocks<Functor>::resident)
    each_pixel(int width, int height, const __grid_constant__ Functor functor) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) functor(x, y);
}

/// Queues `functor(x, y)` for each pixel, in up to 65,535 rows of blocks.
template <class Functor>
void for_each_pixel(const Context& context, int width, int height, const Functor& functor) {
  const DeviceGuard guard(context);
  const dim3 block(warp_size, PixelBlocks<Functor>::rows);
  const dim3 grid(divide_up(width, block.x), divide_up(height, block.y));
  each_pixel<<<grid, block, 0, context.stream()>>>(width, height, functor);
  check_launch("a per-pixel stage");
}

}  // namespace vergence::gpu
