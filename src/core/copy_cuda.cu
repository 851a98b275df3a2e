#include <algorithm>
#include <limits>

#include "core/copy_plan.h"
#include "core/device_guard.h"
#include "core/multiprocessors.h"
#include "core/relaxed_capture.h"

namespace vergence {
namespace {

constexpr int threads_per_block = 256;
constexpr int blocks_per_multiprocessor = 16;

/// Neighbouring threads write neighbouring words. `Index` is 32 bits where it can be, for cheaper division.
template <class Word, class Index>
__global__ void copy_words(CopyPlan plan, Index words) {
  const auto run_words = static_cast<Index>(plan.run_bytes / sizeof(Word));
  for (Index index = blockIdx.x * blockDim.x + threadIdx.x; index < words; index += gridDim.x * blockDim.x) {
    const std::byte* source = plan.source;
    std::byte* destination = plan.destination;
    Index rest = index / run_words;
#pragma unroll
    for (int a = 0; a < 4; ++a) {
      if (a >= plan.axis_count) break;
      const auto extent = static_cast<Index>(plan.axes[a].extent);
      const auto position = static_cast<std::int64_t>(rest % extent);
      source += position * plan.axes[a].source_stride;
      destination += position * plan.axes[a].destination_stride;
      rest /= extent;
    }
    const Index word = index % run_words;
    reinterpret_cast<Word*>(destination)[word] = reinterpret_cast<const Word*>(source)[word];
  }
}

template <class Word>
void launch_copy(const Context& context, const CopyPlan& plan) {
  std::int64_t words = plan.run_bytes / static_cast<std::int64_t>(sizeof(Word));
  for (const CopyAxis& axis : plan.axes) words *= axis.extent;
  const auto blocks = static_cast<unsigned>(
      std::min<std::int64_t>((words + threads_per_block - 1) / threads_per_block,
                             multiprocessor_count(context) * blocks_per_multiprocessor));
  if (words <= std::numeric_limits<std::int32_t>::max()) {
    copy_words<Word, std::uint32_t><<<blocks, threads_per_block, 0, context.stream()>>>(plan, words);
  } else {
    copy_words<Word, std::uint64_t><<<blocks, threads_per_block, 0, context.stream()>>>(plan, words);
  }
  check_launch("copy");
}

}  // namespace

void queue_gpu_transfer(const Context& context, const CopyPlan& plan) {
  const DeviceGuard guard(context);
  const RelaxedCapture relaxed;  // A copy of pageable memory may wait, while another thread captures.
  const CopyAxis& rows = plan.axes[0];
  cuda_check(plan.axis_count == 0 ? cudaMemcpyAsync(plan.destination, plan.source, plan.run_bytes,
                                                    cudaMemcpyDefault, context.stream())
                                  : cudaMemcpy2DAsync(plan.destination, rows.destination_stride, plan.source,
                                                      rows.source_stride, plan.run_bytes, rows.extent,
                                                      cudaMemcpyDefault, context.stream()),
             "copy");
}

void queue_copy_on_gpu(const Context& context, const CopyPlan& plan) {
  if (is_transfer(plan)) return queue_gpu_transfer(context, plan);

  const DeviceGuard guard(context);
  std::uint64_t offsets = reinterpret_cast<std::uintptr_t>(plan.source) |
                          reinterpret_cast<std::uintptr_t>(plan.destination) | plan.run_bytes;
  for (const CopyAxis& axis : plan.axes) offsets |= axis.source_stride | axis.destination_stride;
  if (offsets % 16 == 0) return launch_copy<uint4>(context, plan);
  if (offsets % 4 == 0) return launch_copy<std::uint32_t>(context, plan);
  if (offsets % 2 == 0) return launch_copy<std::uint16_t>(context, plan);
  launch_copy<std::uint8_t>(context, plan);
}

}  // namespace vergence
