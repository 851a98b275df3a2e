// Chooses each cell's label, and checks and fills the map, on the GPU.
#include "core/cuda_check.h"
#include "core/device_guard.h"
#include "stereo/labels_math.h"
#include "stereo/part_cuda.h"

namespace vergence::gpu {
namespace {

namespace st = stereo_stages;

constexpr int block_threads = 256;
constexpr int lanes_per_cell = 2;  // Together they read one sector.
constexpr int chunk_labels = sizeof(uint4);

/// 256 times the least of 16 beliefs, plus its first place among them.
VG_INLINE std::uint32_t least_with_place(uint4 chunk) {
  const auto keys = [](std::uint32_t word, std::uint32_t first) {
    const std::uint32_t places = 0x03020100 + first * 0x01010101;
    return min(Pair::from_bits(__byte_perm(word, places, 0x1504)),
               Pair::from_bits(__byte_perm(word, places, 0x3726)));
  };
  return least(min(min(keys(chunk.x, 0), keys(chunk.y, 4)), min(keys(chunk.z, 8), keys(chunk.w, 12)))).raw &
         0xFFFF;
}

/// Forbids the three labels around place `centre`.
VG_INLINE uint4 blank_around(uint4 chunk, int centre) {
  const auto blank = [&](std::uint32_t word, int first) {
    return word | static_cast<std::uint32_t>((0xFFFFFFULL << 8 * std::clamp(centre - first + 2, 0, 7)) >> 24);
  };
  return {blank(chunk.x, 0), blank(chunk.y, 4), blank(chunk.z, 8), blank(chunk.w, 12)};
}

__global__ __launch_bounds__(block_threads) void choose(const __grid_constant__ st::Choose stage) {
  const int cell = (blockIdx.x * block_threads + threadIdx.x) / lanes_per_cell;
  const int lane = threadIdx.x % lanes_per_cell;
  const int x = ::min(cell, stage.volume.width - 1);
  const int y = blockIdx.y;
  const auto* chunks = reinterpret_cast<const uint4*>(stage.volume.cell(x, y));
  const int chunk_count = stage.volume.stride / chunk_labels;

  // Keys are belief << 16 | label.
  std::uint32_t first = UINT32_MAX;
  std::uint32_t second = UINT32_MAX;
#pragma unroll 4
  for (int chunk = lane; chunk < chunk_count; chunk += lanes_per_cell) {
    const std::uint32_t key = __byte_perm(least_with_place(chunks[chunk]), 0, 0x4140) + chunk * chunk_labels;
    second = ::min(second, ::max(first, key));
    first = ::min(first, key);
  }
  const std::uint32_t winner = least_across<lanes_per_cell>(first);
  const int best = winner & 0xFFFF;
  const bool writes = lane == 0 && cell == x;
  if (writes) {
    stage.out.labels.row(y)[x] = st::between_labels(stage.volume.cell(x, y), best, stage.volume.labels);
    st::repeat_edges(stage.out.labels, x, x + 1, y);
  }
  if (stage.out.margin.data == nullptr) return;

  // Adjacent chunks belong to different lanes, so at most one of a lane's chunks touches the winner.
  // Its best chunk, read again without the winner's labels, or else its second best, holds its rival.
  const int own_chunk = (first & 0xFFFF) / chunk_labels;
  const uint4 rivals = blank_around(chunks[own_chunk], best - own_chunk * chunk_labels);
  const int rival = least_across<lanes_per_cell>(::min(least_with_place(rivals) >> 8, second >> 16));
  if (writes) stage.out.margin.row(y)[x] = st::margin_of(winner >> 16, rival);
}

/// A block takes a row, and keeps a bit for each matched cell, so that a hole's ends are quick to find.
__global__ __launch_bounds__(block_threads) void check_and_fill(
    const __grid_constant__ st::CheckAndFill stage) {
  extern __shared__ std::uint32_t matched[];
  const int y = blockIdx.x;
  const int width = stage.own.labels.width;
  const int words = (width + warp_size - 1) / warp_size;
  for (int x = threadIdx.x; x < words * warp_size; x += block_threads) {
    const std::uint32_t bits = __ballot_sync(whole_warp, x < width && st::views_agree(stage, x, y));
    if (x % warp_size == 0) matched[x / warp_size] = bits;
  }
  __syncthreads();

  const auto is_matched = [&](int x) { return (matched[x / warp_size] >> (x % warp_size) & 1) != 0; };
  const auto matched_before = [&](int x) {
    int word = x / warp_size;
    std::uint32_t bits = matched[word] & ((1U << (x % warp_size)) - 1);
    while (bits == 0 && word > 0) bits = matched[--word];
    return word * warp_size + (warp_size - 1 - __clz(bits));
  };
  const auto matched_after = [&](int x) {
    int word = x / warp_size;
    std::uint32_t bits = matched[word] & (whole_warp << (x % warp_size));
    while (bits == 0 && word + 1 < words) bits = matched[++word];
    return bits == 0 ? width : word * warp_size + __ffs(bits) - 1;
  };
  for (int x = threadIdx.x; x < width; x += block_threads) {
    std::int16_t label = stage.own.labels.row(y)[x];
    if (!is_matched(x)) {
      const int before = matched_before(x);
      const int after = matched_after(x);
      if (before >= 0 || after < width) {
        label = st::label_on(st::ramp_across(stage, before, after, y, is_matched), x, stage.labels);
      }
    }
    stage.out.labels.row(y)[x] = label;
    stage.out.margin.row(y)[x] = is_matched(x) ? stage.own.margin.row(y)[x] : 0;
    st::repeat_edges(stage.out.labels, x, x + 1, y);
    st::repeat_edges(stage.out.margin, x, x + 1, y);
  }
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence::stereo_stages {

template <>
void Cuda::run(const Context& context, const Choose& stage) {
  const DeviceGuard guard(context);
  const dim3 grid((stage.volume.width * gpu::lanes_per_cell + gpu::block_threads - 1) / gpu::block_threads,
                  stage.volume.height);
  gpu::choose<<<grid, gpu::block_threads, 0, context.stream()>>>(stage);
  check_launch("stereo: choosing labels");
}

template <>
void Cuda::run(const Context& context, const CheckAndFill& stage) {
  const DeviceGuard guard(context);
  const auto shared_bytes = (stage.own.labels.width / gpu::warp_size + 1) * sizeof(std::uint32_t);
  gpu::check_and_fill<<<stage.own.labels.height, gpu::block_threads, shared_bytes, context.stream()>>>(stage);
  check_launch("stereo: filling holes");
}

}  // namespace vergence::stereo_stages
