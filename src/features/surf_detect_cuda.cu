// Detection on the GPU. A block searches a tile, and counts its candidates into bins by cell and response.
// A candidate's rank is then its bin's start plus those in the bin that come before it, so nothing is sorted.
#include <cub/block/block_scan.cuh>

#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "core/zeros.h"
#include "features/surf_choice_math.h"
#include "features/surf_tile_math.h"

namespace vergence::gpu {
namespace {

using sf::Candidate;

constexpr int bin_count = 8192;
constexpr int planning_threads = 1024;
constexpr int choosing_threads = 256;

/// The first two start as zeros.
struct Census {
  int candidates;
  int bins[bin_count];
  int starts[bin_count + 1];
  sf::Share shares[sf::most_cells];
};

/// A candidate in its bin.
struct alignas(8) Entry {
  float response;
  int index;
};

struct Job {
  sf::Detect stage;
  int bins_per_cell;
  Census* census;
  Entry* entries;

  VG_INLINE int first_bin(int cell) const { return cell * bins_per_cell; }

  /// A float's bits rise with its logarithm. No sound response exceeds 2^19, and few lie below 1/2.
  VG_INLINE int bin_of(const Candidate& candidate) const {
    constexpr int halvings = 20;
    const int below_greatest = __float_as_int(0x1p19F) - __float_as_int(candidate.response);
    const int bin = (::max(below_greatest, 0) >> 13) * bins_per_cell / (halvings << 10);
    return first_bin(candidate.cell) + ::min(bin, bins_per_cell - 1);
  }

  /// How many more its cell keeps, after those of the bins before.
  VG_INLINE int room_from(int bin, int cell) const {
    return census->shares[cell].rows - (census->starts[bin] - census->starts[first_bin(cell)]);
  }
};

struct Block {
  static constexpr int columns = 64;
  static constexpr int rows = 32;
  static constexpr int strip_rows = 4;
  static constexpr int threads = columns * rows / strip_rows;

  template <class Body>
  VG_INLINE void for_each_entry(int width, int height, const Body& body) const {
    constexpr int across = 128;  // Wider than any tile's table.
    const int x = threadIdx.x % across;
    if (x >= width) return;
#pragma unroll 8
    for (int y = threadIdx.x / across; y < height; y += threads / across) body(x, y);
  }

  template <class Body>
  VG_INLINE void for_each_strip(int width, int height, const Body& body) const {
    const int x = threadIdx.x % columns;
    const int top = threadIdx.x / columns * strip_rows;
    if (x < width && top < height) body(x, top);
  }

  template <class Body>
  VG_INLINE void for_each_lane(bool is_set, const Body& body) const {
    if (is_set) body(0);
  }

  VG_INLINE void synchronise() const { __syncthreads(); }

  VG_INLINE void append(const Candidate& candidate) const {
    job.stage.candidates[atomicAdd(&job.census->candidates, 1)] = candidate;
    atomicAdd(&job.census->bins[job.bin_of(candidate)], 1);
  }

  const Job& job;
};

using Tile = HessianTile<Block>;

__global__ void __launch_bounds__(Block::threads, 2) search_tiles(const __grid_constant__ Job job) {
  extern __shared__ float scratch[];
  const Block block{job};
  Tile(job.stage, block, blockIdx.x, scratch).search();
}

/// One block.
__global__ void __launch_bounds__(planning_threads) plan_shares(const __grid_constant__ Job job) {
  using Scan = cub::BlockScan<int, planning_threads>;
  constexpr int per_thread = bin_count / planning_threads;
  __shared__ Scan::TempStorage storage;
  __shared__ int counts[sf::most_cells];
  admit_next_kernel();
  await_earlier_work();
  Census& census = *job.census;
  int bins[per_thread];
  for (int i = 0; i < per_thread; ++i) bins[i] = census.bins[threadIdx.x * per_thread + i];
  Scan(storage).InclusiveSum(bins, bins);
  for (int i = 0; i < per_thread; ++i) census.starts[threadIdx.x * per_thread + i + 1] = bins[i];
  if (threadIdx.x == 0) census.starts[0] = 0;
  __syncthreads();
  const int cell = threadIdx.x;
  const int cells = job.stage.cells();
  if (cell < cells)
    counts[cell] = census.starts[job.first_bin(cell + 1)] - census.starts[job.first_bin(cell)];
  __syncthreads();
  if (cell >= cells) return;
  const sf::Share share = sf::share_of(cell, counts, cells, sf::capacity_of(job.stage));
  census.shares[cell] = share;
  if (cell == cells - 1) *job.stage.out.tally = {share.first_row + share.rows, sf::fault_of(job.stage)};
}

/// Calls `use(index, candidate, bin)` for those in bins from which any are kept.
template <class Use>
VG_INLINE void for_each_contender(const Job& job, const Use& use) {
  const int count = job.census->candidates;
  for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < count; index += gridDim.x * blockDim.x) {
    const Candidate candidate = job.stage.candidates[index];
    const int bin = job.bin_of(candidate);
    if (job.room_from(bin, candidate.cell) > 0) use(index, candidate, bin);
  }
}

__global__ void fill_bins(const __grid_constant__ Job job) {
  admit_next_kernel();
  await_earlier_work();
  for_each_contender(job, [&](int index, const Candidate& candidate, int bin) {
    // Roughly in the order of the tiles, so that among many equals the losers soon meet enough winners.
    job.entries[job.census->starts[bin + 1] - atomicSub(&job.census->bins[bin], 1)] = {candidate.response,
                                                                                       index};
  });
}

__global__ void write_keypoints(const __grid_constant__ Job job) {
  admit_next_kernel();
  await_earlier_work();
  const sf::Detect& stage = job.stage;
  const Census& census = *job.census;
  for_each_contender(job, [&](int index, const Candidate& candidate, int bin) {
    const auto is_before = [&](const Entry& other) {
      if (other.response != candidate.response || other.index == index)
        return other.response > candidate.response;
      const Candidate& tied = stage.candidates[other.index];
      return sf::comes_before(tied, candidate) || (!sf::comes_before(candidate, tied) && other.index < index);
    };
    constexpr int at_once = 8;
    int room = job.room_from(bin, candidate.cell);
    const int end = census.starts[bin + 1];
    for (int first = census.starts[bin]; first < end && room > 0; first += at_once) {
      Entry others[at_once];
      VG_UNROLL
      for (int i = 0; i < at_once; ++i)
        others[i] = first + i < end ? job.entries[first + i] : Entry{0, index};
      VG_UNROLL
      for (int i = 0; i < at_once; ++i) room -= is_before(others[i]) ? 1 : 0;
    }
    const sf::Share share = census.shares[candidate.cell];
    if (room > 0) sf::write_keypoint(stage.out, share.first_row + share.rows - room, candidate);
  });
  const int first_unused = stage.out.tally->rows + blockIdx.x * blockDim.x + threadIdx.x;
  for (int row = first_unused; row < stage.out.capacity; row += gridDim.x * blockDim.x)
    sf::write_keypoint(stage.out, row, {});
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void surf_stages::Cuda::run(Context& context, const Detect& stage) {
  using namespace gpu;
  const DeviceGuard guard(context);
  const Buffer census = allocate_zeros(context, sizeof(Census));
  const Buffer entries = context.allocate(stage.most_candidates() * sizeof(Entry));
  const Job job{stage, bin_count / stage.cells(), static_cast<Census*>(census.data()),
                static_cast<Entry*>(entries.data())};
  if (const int tiles = Tile::count(stage); tiles > 0) {
    // The attribute is shared by all threads, so it is always the same.
    constexpr int most_shared_bytes = 64 << 10;
    cuda_check(
        cudaFuncSetAttribute(search_tiles, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared_bytes),
        "surf");
    search_tiles<<<tiles, Block::threads, Tile::scratch_bytes(stage), context.stream()>>>(job);
    check_launch("surf");
  }
  const int blocks = 2 * multiprocessor_count(context);
  launch_early(context, "surf", plan_shares, 1, planning_threads, job);
  launch_early(context, "surf", fill_bins, blocks, choosing_threads, job);
  launch_early(context, "surf", write_keypoints, blocks, choosing_threads, job);
}

}  // namespace vergence
