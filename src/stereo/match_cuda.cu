// Fills the cost volume on the GPU. A block stages the other view's part of a row in shared memory, and
// each thread walks through one cell's labels, two at a time.
#include "core/cuda_check.h"
#include "core/device_guard.h"
#include "stereo/costs_math.h"
#include "stereo/part_cuda.h"

namespace vergence::gpu {
namespace {

namespace st = stereo_stages;

constexpr int block_cells = 128;
constexpr int chunk_labels = 32;  // One sector of device memory.

/// Two neighbouring pixels of the other view.
struct alignas(16) Candidates {
  std::uint32_t census[2];
  std::uint32_t shades;  ///< Gradient and brightness of the first, then of the second.
  Pair seen;
};

VG_INLINE std::uint32_t census_word(const std::array<st::Bytes, 3>& planes, int x, int y) {
  return planes[0].row(y)[x] | planes[1].row(y)[x] << 8 | planes[2].row(y)[x] << 16;
}

VG_INLINE std::uint32_t shade(const st::Features& features, int x, int y) {
  return features.gradient.row(y)[x] | features.brightness.row(y)[x] << 8;
}

struct OwnPixel {
  std::uint32_t census;
  std::uint32_t mask;
  std::uint32_t shades;
  Pair brightness_cap;

  VG_INLINE Pair costs(const Candidates& other) const {
    const auto bits = [&](int i) { return __popc((census ^ other.census[i]) & mask); };
    const std::uint32_t differences = __vabsdiffu4(shades, other.shades);
    return pixel_cost(Pair::from_bits(bits(0) + bits(1) * 0x10000), Pair::even_bytes(differences),
                      Pair::odd_bytes(differences), brightness_cap);
  }
};

/// Two lanes trade halves, so that each store fills a sector. Half of one makes the cache fetch the rest.
VG_INLINE void store_sectors(uint4 low, uint4 high, std::uint8_t* even_lanes, std::uint8_t* odd_lanes) {
  const bool is_odd = threadIdx.x % 2 == 1;
  const auto trade = [](std::uint32_t word) { return __shfl_xor_sync(whole_warp, word, 1); };
  const uint4 given = is_odd ? low : high;
  const uint4 taken{trade(given.x), trade(given.y), trade(given.z), trade(given.w)};
  reinterpret_cast<uint4*>(even_lanes)[is_odd] = is_odd ? taken : low;
  reinterpret_cast<uint4*>(odd_lanes)[is_odd] = is_odd ? high : taken;
}

VG_HOST_DEVICE inline int staged_per_row(const st::Volume& volume, int shift) {
  return block_cells + (volume.stride >> shift);
}

template <int Shift, bool HasSeen, bool HasExpected>
__global__ __launch_bounds__(block_cells) void match(const __grid_constant__ st::Match stage) {
  extern __shared__ Candidates staged[];
  constexpr int rows = 1 + Shift;
  const st::Volume& volume = stage.volume;
  const int width = stage.own.gradient.width;
  const int y = blockIdx.y;
  // Threads past the row's end repeat its last cell, because lanes trade their results.
  const int cell = ::min(blockIdx.x * block_cells + threadIdx.x, volume.width - 1);
  const auto picture_row = [&](int row) { return ::min((y << Shift) + row, stage.own.gradient.height - 1); };
  const auto first_column = [&](int of_cell) { return width - 1 + stage.min_disparity - (of_cell << Shift); };

  // Coarse cells and pairs of labels both advance by two columns, so only every other column starts a pair.
  const int per_row = staged_per_row(volume, Shift);
  for (int i = threadIdx.x; i < per_row; i += block_cells) {
    const int column =
        std::clamp(first_column((blockIdx.x + 1) * block_cells - 1) + (i << Shift), -1, width - 1);
    Pair seen = 0;
    if constexpr (HasSeen)
      seen = Pair::from_bits(stage.seen.row(y)[column] | stage.seen.row(y)[column + 1] << 16);
    VG_UNROLL
    for (int row = 0; row < rows; ++row) {
      const int at = picture_row(row);
      staged[row * per_row + i] = {
          {census_word(stage.other.census, column, at), census_word(stage.other.census, column + 1, at)},
          shade(stage.other, column, at) | shade(stage.other, column + 1, at) << 16,
          seen + label_bias};
    }
  }
  __syncthreads();

  if (blockIdx.x * block_cells + threadIdx.x / warp_size * warp_size >= volume.width) return;

  const int x = cell << Shift;
  OwnPixel own[rows];
  VG_UNROLL
  for (int row = 0; row < rows; ++row) {
    const int at = picture_row(row);
    own[row] = {census_word(stage.own.census, x, at), 0xFFFFU | stage.own.far_mask.row(at)[x] << 16,
                shade(stage.own, x, at) * 0x10001, stage.own.brightness_cap.row(at)[x]};
  }
  const Pair expected = HasExpected ? stage.expected.row(y)[x] + label_bias : 0;

  const int first_inside = ::min(::max(-first_column(cell), 0), volume.stride);
  const int end_inside = ::min(::max(width - first_column(cell), 0), volume.stride);
  const LabelLimits<Pair> limits{first_inside + label_bias, end_inside - 1 + label_bias,
                                 volume.labels - 1 + label_bias};

  std::uint8_t* even_cell = volume.cell(__shfl_sync(whole_warp, cell, 0, 2), y);
  std::uint8_t* odd_cell = volume.cell(__shfl_sync(whole_warp, cell, 1, 2), y);

  const auto match_chunk = [&](int first, bool crosses_a_limit) {
    const Candidates* candidates = staged + (block_cells - 1 - cell % block_cells) + (first >> Shift);
    const auto pair_cost = [&](int offset) {
      const Candidates upper = candidates[offset >> Shift];
      const Candidates lower = candidates[(offset >> Shift) + Shift * per_row];
      const Pair sum = own[0].costs(upper) + own[Shift].costs(lower);
      const CellLabels<Pair> labels{Pair::from_bits(0x10000) + (first + offset + label_bias), upper.seen,
                                    expected};
      return cell_cost<HasSeen, HasExpected>(sum, labels, crosses_a_limit, [=] { return limits; });
    };
    const auto word = [&](int offset) {
      return __byte_perm(pair_cost(offset).raw, pair_cost(offset + 2).raw, 0x6420);
    };
    store_sectors({word(0), word(4), word(8), word(12)}, {word(16), word(20), word(24), word(28)},
                  even_cell + first, odd_cell + first);
  };
  for (int first = 0; first < volume.stride; first += chunk_labels) {
    const bool crosses = first < first_inside || first + chunk_labels > ::min(end_inside, volume.labels);
    // The longer form is right for any chunk, so a warp takes one form together.
    if (__any_sync(whole_warp, crosses)) {
      match_chunk(first, true);
    } else {
      match_chunk(first, false);
    }
  }
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence::stereo_stages {

template <>
int Cuda::cell_bytes(int labels) {
  // Past 1,024 labels, each lane of a sweep holds 64.
  const int unit = labels > 1024 ? 64 : gpu::chunk_labels;
  return (labels + unit - 1) / unit * unit;
}

template <>
void Cuda::run(const Context& context, const Match& stage) {
  const DeviceGuard guard(context);
  const dim3 grid((stage.volume.width + gpu::block_cells - 1) / gpu::block_cells, stage.volume.height);
  const auto shared_bytes =
      (1 + stage.shift) * gpu::staged_per_row(stage.volume, stage.shift) * sizeof(gpu::Candidates);
  with_match_form(stage, [&]<int Shift, bool HasSeen, bool HasExpected>() {
    gpu::match<Shift, HasSeen, HasExpected>
        <<<grid, gpu::block_cells, shared_bytes, context.stream()>>>(stage);
  });
  check_launch("stereo: matching");
}

}  // namespace vergence::stereo_stages
