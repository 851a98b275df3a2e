// Runs a per-pixel functor on the GPU, a thread for each pixel.
#pragma once

#include "core/cuda_check.h"
#include "core/device_guard.h"
#include "vergence/context.h"

namespace vergence::gpu {

template <class Functor>
__global__ void each_pixel(int width, int height, const __grid_constant__ Functor functor) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) functor(x, y);
}

/// Queues `functor(x, y)` for each pixel, in up to 524,280 rows.
template <class Functor>
void for_each_pixel(const Context& context, int width, int height, const Functor& functor) {
  const DeviceGuard guard(context);
  const dim3 block(32, 8);
  const dim3 grid((width + block.x - 1) / block.x, (height + block.y - 1) / block.y);
  each_pixel<<<grid, block, 0, context.stream()>>>(width, height, functor);
  check_launch("a per-pixel stage");
}

}  // namespace vergence::gpu
