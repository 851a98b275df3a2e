// Counts tiles and makes their tables on the GPU.
#include <algorithm>
#include <cfloat>

#include "core/device_guard.h"
#include "core/multiprocessors.h"
#include "core/warp_cuda.h"
#include "core/zeros.h"
#include "imgproc/clahe_math.h"
#include "imgproc/rectangle_cuda.h"

namespace vergence::gpu {
namespace {

using cl::Count;

constexpr int most_threads = 1024;
/// Up to this many bins, each lane of a warp counts in its own bank, so no content slows the counting.
constexpr int few_bins = 256;
/// A block counts this many bins, or four times as many where a GPU's shared memory holds them.
constexpr int small_slice = few_bins * warp_size;

/// The whole block makes one table. Each warp takes a run of bins, four to a lane.
VG_INLINE void make_table(const cl::Plan& plan, const Count* counts, cl::Entry* table) {
  __shared__ int of_warps[2][warp_size];
  constexpr int step = 4 * warp_size;
  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  const int warps = blockDim.x / warp_size;
  const int run = round_up(divide_up(plan.stride(), warps), step);
  const int begin = warp * run;
  const int end = ::min(begin + run, plan.stride());
  const auto up_to = [&](int bin, int limit) {
    const int4 four = bin < end ? *reinterpret_cast<const int4*>(counts + bin) : int4{};
    return int4{::min(four.x, limit), ::min(four.y, limit), ::min(four.z, limit), ::min(four.w, limit)};
  };
  // Returns the sum of the warp whose number is the lane's.
  const auto sums_up_to = [&](int limit, int* shared) {
    int sum = 0;
#pragma unroll 8
    for (int bin = begin; bin < end; bin += step) {
      const int4 four = up_to(bin + 4 * lane, limit);
      sum += four.x + four.y + four.z + four.w;
    }
    sum = sum_across(sum);
    if (lane == 0) shared[warp] = sum;
    __syncthreads();
    return lane < warps ? shared[lane] : 0;
  };
  int total = plan.tile_area();
  if (plan.type == ElementType::f32) total = sum_across(sums_up_to(total, of_warps[0]));
  const int limit = count_limit(plan, total);
  const int of_warp = sums_up_to(limit, of_warps[1]);
  if (begin >= end) return;
  const TableMaker maker(plan, total, sum_across(of_warp));
  int earlier = sum_across(lane < warp ? of_warp : 0);
#pragma unroll 4
  for (int first = begin; first < end; first += step) {
    const int bin = first + 4 * lane;
    const int4 four = up_to(bin, limit);
    const int kept = earlier + running_sum(four.x + four.y + four.z + four.w);
    earlier = __shfl_sync(whole_warp, kept, warp_size - 1);
    const auto entry = [&](int sum, int i) {
      return static_cast<cl::Entry>(maker.entry<Lanes<int>>(sum, bin + i).raw);
    };
    if (bin >= end) continue;
    *reinterpret_cast<ushort4*>(table + bin) = {entry(kept - four.w - four.z - four.y, 0),
                                                entry(kept - four.w - four.z, 1), entry(kept - four.w, 2),
                                                entry(kept, 3)};
  }
}

__global__ void __launch_bounds__(most_threads)
    make_tables(const __grid_constant__ cl::Plan plan, const Count* counts, cl::Entry* tables) {
  const std::int64_t first = std::int64_t{blockIdx.x} * plan.stride();
  make_table(plan, counts + first, tables + first);
}

/// How the counting is shared out. A block counts one slice of the bins, in one part of one tile.
struct Counting {
  Counting(const Context& context, const cl::Job& of) : job(of), bounds(of.patch) {
    const bool has_room =
        shared_memory_limit(context) > 4 * small_slice * static_cast<int>(sizeof(Count)) + 2048;
    slice = std::min(job.plan.stride(), has_room ? 4 * small_slice : small_slice);
    slices = divide_up(job.plan.stride(), slice);
    const std::int64_t whole_tiles = job.patch.shape.batch * job.plan.tiles() * slices;
    // Sharing a tile takes two more launches, which only a large one repays.
    constexpr int pixels_per_part = 150'000;
    parts = std::clamp<std::int64_t>(2 * multiprocessor_count(context) / whole_tiles, 1,
                                     std::max(job.plan.tile_area() / pixels_per_part, 1));
    blocks = whole_tiles * parts;
  }

  cl::Job job;
  Bounds bounds;
  int slice;
  unsigned slices;
  unsigned parts;
  std::int64_t blocks;
  Count* counts = nullptr;
  bool adds = false;            ///< To the counts, instead of setting them.
  cl::Entry* tables = nullptr;  ///< In place of the counts, where a block has all of a tile's.
};

template <class T>
VG_INLINE Rectangle rectangle_of(const cl::Job& job, std::int64_t image, cl::Span xs, cl::Span ys) {
  const std::byte* first = job.address(job.patch, image, xs.begin, ys.begin);
  const std::int64_t stride = job.patch.strides.row;
  return {first,
          stride,
          first,
          stride,
          static_cast<std::uint32_t>(xs.size() * sizeof(T)),
          static_cast<std::uint32_t>(ys.size())};
}

template <class T, bool FewBins>
__global__ void __launch_bounds__(most_threads) count_tiles(const __grid_constant__ Counting counting) {
  extern __shared__ __align__(chunk_bytes) Count shared_counts[];
  __shared__ __align__(chunk_bytes) Count of_all_lanes[few_bins];
  const cl::Job& job = counting.job;
  const cl::Plan& plan = job.plan;
  const unsigned first_bin = FewBins ? 0 : blockIdx.x % counting.slices * counting.slice;
  const unsigned bins = ::min(counting.slice, plan.bins - static_cast<int>(first_bin));
  const unsigned task = FewBins ? blockIdx.x : blockIdx.x / counting.slices;
  const unsigned of_batch = task / counting.parts;
  const unsigned part = task - of_batch * counting.parts;
  const unsigned image = of_batch / plan.tiles();
  const unsigned tile = of_batch - image * plan.tiles();
  const int copies = FewBins ? warp_size : 1;
  Count* const own = shared_counts + threadIdx.x % copies;

  with_binner<T>(job, image, [&](auto binner) {
    const auto add = [&](T value) {
      const unsigned bin = binner(Lanes<Wide<T>>(value)).raw - first_bin;
      if ((FewBins && std::is_integral_v<T>) || bin < bins) atomicAdd(own + bin * copies, 1);
    };
    const auto clear = [&] {
      for (int i = threadIdx.x; i < counting.slice * copies / 4; i += blockDim.x) {
        reinterpret_cast<Chunk*>(shared_counts)[i] = {};
      }
      __syncthreads();
      job.for_each_in_padding(tile, part * blockDim.x + threadIdx.x, counting.parts * blockDim.x,
                              [&](int x, int y) { add(*job.at<T>(image, x, y)); });
    };
    const cl::Span xs = plan.across.tile(tile % plan.across.tiles).within(job.columns);
    const cl::Span ys = plan.down.tile(tile / plan.across.tiles).within(job.rows);
    for_each_piece<2>(
        rectangle_of<T>(job, image, xs, ys), counting.bounds, part, counting.parts, clear,
        [&](const Chunk& chunk, const Piece& piece) { for_each_element<T>(chunk, piece, add); });
  });
  __syncthreads();

  const Count* counts = shared_counts;
  if constexpr (FewBins) {
    for (int bin = threadIdx.x; bin < counting.slice; bin += blockDim.x) {
      Count sum = 0;
      VG_UNROLL
      for (int i = 0; i < copies / 4; ++i) {
        const Chunk four =
            reinterpret_cast<const Chunk*>(shared_counts + bin * copies)[(i + bin) % (copies / 4)];
        sum += four.x + four.y + four.z + four.w;
      }
      of_all_lanes[bin] = sum;
    }
    __syncthreads();
    counts = of_all_lanes;
  }
  const std::int64_t first = std::int64_t{of_batch} * plan.stride() + first_bin;
  if (counting.tables != nullptr) return make_table(plan, counts, counting.tables + first);
  const int size = ::min(counting.slice, plan.stride() - static_cast<int>(first_bin));
  if (counting.adds) {
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
      if (counts[i] != 0) atomicAdd(counting.counts + first + i, counts[i]);
    }
  } else {
    for (int i = threadIdx.x; i < size / 4; i += blockDim.x) {
      reinterpret_cast<Chunk*>(counting.counts + first)[i] = reinterpret_cast<const Chunk*>(counts)[i];
    }
  }
}

void launch_counting(const Context& context, const Counting& counting) {
  const DeviceGuard guard(context);
  const cl::Plan& plan = counting.job.plan;
  const bool has_few_bins = plan.bins <= few_bins;
  const int bytes = counting.slice * (has_few_bins ? warp_size : 1) * sizeof(Count);
  cl::with_type(plan, [&](auto value) {
    using T = decltype(value);
    const auto kernel = has_few_bins ? count_tiles<T, true> : count_tiles<T, false>;
    if (bytes > small_slice * static_cast<int>(sizeof(Count))) {
      cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      4 * small_slice * sizeof(Count)),
                 "clahe");
    }
    const int chunks = std::max(plan.tile_area() / Elements<T>::size, counting.slice / 4);
    const int threads = std::clamp(round_up(chunks / 2, warp_size), 256, most_threads);
    kernel<<<counting.blocks, threads, bytes, context.stream()>>>(counting);
  });
  check_launch("clahe");
}

template <class T>
__global__ void search_for_extremes(const __grid_constant__ cl::Job job, Bounds bounds, int strips,
                                    unsigned parts, cl::Extremes* extremes) {
  const unsigned image = blockIdx.x / parts / strips;
  const int strip = blockIdx.x / parts % strips;
  const auto top_of = [&](std::int64_t index) { return static_cast<int>(job.rows.end * index / strips); };
  float least = FLT_MAX;
  float greatest = -FLT_MAX;
  const auto widen = [&](T value) {
    const Lanes<float> level = level_of<T>(Lanes<Wide<T>>(value));
    least = ::min(least, finite_or<T>(level, FLT_MAX).raw);
    greatest = ::max(greatest, finite_or<T>(level, -FLT_MAX).raw);
  };
  for_each_piece<2>(
      rectangle_of<T>(job, image, job.columns, {top_of(strip), top_of(strip + 1)}), bounds,
      blockIdx.x % parts, parts, [] {},
      [&](const Chunk& chunk, const Piece& piece) { for_each_element<T>(chunk, piece, widen); });
  __shared__ float of_warps[2][warp_size];
  const int lane = threadIdx.x % warp_size;
  least = least_across<warp_size>(least);
  greatest = -least_across<warp_size>(-greatest);
  if (lane == 0) {
    of_warps[0][threadIdx.x / warp_size] = least;
    of_warps[1][threadIdx.x / warp_size] = greatest;
  }
  __syncthreads();
  if (threadIdx.x >= warp_size) return;
  least = least_across<warp_size>(of_warps[0][lane % (blockDim.x / warp_size)]);
  greatest = -least_across<warp_size>(-of_warps[1][lane % (blockDim.x / warp_size)]);
  if (lane != 0) return;
  atomicMax(&extremes[image].inverted_least, ~cl::key_of(least));
  atomicMax(&extremes[image].greatest, cl::key_of(greatest));
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

using namespace clahe_stages;

template <>
void Cuda::find_extremes(const Context& context, const Job& job, Extremes* extremes) {
  constexpr int threads = 512;
  const DeviceGuard guard(context);
  const Shape& shape = job.patch.shape;
  const std::int64_t bytes = shape.width * shape.height * element_size(job.plan.type);
  const std::int64_t blocks = divide_up(bytes, 4 * threads * gpu::chunk_bytes);
  const std::int64_t strips = std::min(blocks, shape.height);
  const std::int64_t parts = divide_up(blocks, strips);
  with_type(job.plan, [&](auto value) {
    gpu::search_for_extremes<decltype(value)><<<shape.batch * strips * parts, threads, 0, context.stream()>>>(
        job, gpu::Bounds(job.patch), strips, parts, extremes);
  });
  check_launch("clahe");
}

template <>
void Cuda::count(Context& context, const Job& job, Count* counts) {
  gpu::Counting counting(context, job);
  counting.counts = counts;
  counting.adds = true;
  gpu::launch_counting(context, counting);
}

template <>
void Cuda::tables_from_counts(const Context& context, const Plan& plan, std::int64_t images,
                              const Count* counts, Entry* tables) {
  const DeviceGuard guard(context);
  const int threads = std::min(round_up(plan.stride() / 4, gpu::warp_size), gpu::most_threads);
  gpu::make_tables<<<images * plan.tiles(), threads, 0, context.stream()>>>(plan, counts, tables);
  check_launch("clahe");
}

template <>
void Cuda::tables_from_image(Context& context, const Job& job, Entry* tables) {
  gpu::Counting counting(context, job);
  if (counting.parts == 1 && counting.slices == 1) {
    counting.tables = tables;
    return gpu::launch_counting(context, counting);
  }
  const std::int64_t images = job.patch.shape.batch;
  const std::size_t bytes = images * job.plan.tiles() * job.plan.stride() * sizeof(Count);
  counting.adds = counting.parts > 1;
  const Buffer counts = counting.adds ? allocate_zeros(context, bytes) : context.allocate(bytes);
  counting.counts = static_cast<Count*>(counts.data());
  gpu::launch_counting(context, counting);
  tables_from_counts(context, job.plan, images, counting.counts, tables);
}

}  // namespace vergence
