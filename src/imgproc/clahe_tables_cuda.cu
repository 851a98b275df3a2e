// Counts tiles and makes their tables on the GPU.
#include <algorithm>
#include <cfloat>

#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "core/warp_cuda.h"
#include "imgproc/clahe_math.h"
#include "imgproc/planes.h"
#include "imgproc/rectangle_cuda.h"

namespace vergence::gpu {
namespace {

using cl::Count;

constexpr int most_threads = 1024;
/// Up to this many bins, each lane of a warp counts in its own bank, so no content slows the counting.
constexpr int few_bins = 256;
/// A block counts this many bins, or four times as many where a GPU's shared memory holds them.
constexpr int small_slice = few_bins * warp_size;
constexpr int large_slice_bytes = (4 * small_slice + 1) * sizeof(Count);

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
  int limit = plan.whole_tile_limit;
  if (plan.type == ElementType::f32) {
    total = sum_across(sums_up_to(total, of_warps[0]));
    limit = plan.count_limit(total);
  }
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

/// Where several blocks have counted a tile, their counts lie one after another, and are summed into the
/// first.
__global__ void __launch_bounds__(most_threads)
    make_tables(const __grid_constant__ cl::Plan plan, Count* counts, int parts, cl::Entry* tables) {
  admit_next_kernel();
  await_earlier_work();
  const std::int64_t first = std::int64_t{blockIdx.x} * plan.stride();
  counts += first * parts;
  if (parts > 1) {
    for (int bin = threadIdx.x; bin < plan.stride(); bin += blockDim.x) {
      Count sum = 0;
#pragma unroll 8
      for (int part = 0; part < parts; ++part) sum += counts[part * plan.stride() + bin];
      counts[bin] = sum;
    }
    __syncthreads();
  }
  make_table(plan, counts, tables + first);
}

void launch_table_making(const Context& context, const cl::Plan& plan, std::int64_t images, Count* counts,
                         int parts, cl::Entry* tables) {
  const DeviceGuard guard(context);
  launch_early(context, "clahe", make_tables, images * plan.tiles(), std::min(plan.stride(), most_threads),
               plan, counts, parts, tables);
}

/// A block counts one slice of the bins, in one part of one tile.
struct Counting {
  cl::Job job;
  int slice;
  unsigned slices;
  unsigned parts;
  int threads;
  Sweeping sweeping;
  Count* counts = nullptr;
  bool adds = false;            ///< To the tile's counts, instead of setting the part's.
  cl::Entry* tables = nullptr;  ///< In place of the counts, where a block has all of a tile's.
};

Counting share_counting(const Context& context, const cl::Job& job) {
  const cl::Plan& plan = job.plan;
  const Shape& shape = job.patch.shape;
  const bool has_room = shared_memory_limit(context) > large_slice_bytes + 2048;
  const int slice = std::min(plan.stride(), has_room ? 4 * small_slice : small_slice);
  const unsigned slices = divide_up(plan.stride(), slice);
  const std::int64_t width = std::min<std::int64_t>(plan.across.tile_size, shape.width);
  const std::int64_t height = std::min<std::int64_t>(plan.down.tile_size, shape.height);
  const std::int64_t chunks = width * height * element_size(plan.type) / chunk_bytes;
  // Sharing a tile takes another launch, which only a large one repays.
  constexpr int least_part_chunks = 3000;
  const std::int64_t to_fill = multiprocessor_count(context) / (shape.batch * job.tiles() * slices);
  const unsigned parts =
      std::max<std::int64_t>(std::min<std::int64_t>(to_fill, chunks / least_part_chunks), 1);
  const int threads = std::clamp<std::int64_t>(
      round_up(std::max<std::int64_t>(chunks / 4, slice / 8), warp_size), 256, most_threads);
  const bool starts_aligned = width * element_size(plan.type) % chunk_bytes == 0 && job.columns.begin == 0 &&
                              InputPlanes(job.patch, false).has_rows_aligned_to(chunk_bytes);
  return {job,   slice,   slices,
          parts, threads, Sweeping(job.patch, job.patch, width, height, parts * threads, starts_aligned)};
}

template <class T>
VG_INLINE Column column_of(const cl::Job& job, const Sweeping& sweeping, std::int64_t image, cl::Span xs,
                           cl::Span ys, std::uint32_t task) {
  const std::byte* first = job.address(job.patch, image, xs.begin, ys.begin);
  return {sweeping, first, first, static_cast<std::uint32_t>(xs.size() * sizeof(T)), ys.size(), task};
}

template <class T, bool FewBins>
__global__ void __launch_bounds__(most_threads) count_tiles(const __grid_constant__ Counting counting) {
  extern __shared__ __align__(chunk_bytes) Count shared_counts[];
  __shared__ __align__(chunk_bytes) Count of_all_lanes[few_bins];
  admit_next_kernel();
  const cl::Job& job = counting.job;
  const cl::Plan& plan = job.plan;
  const unsigned first_bin = FewBins ? 0 : blockIdx.x % counting.slices * counting.slice;
  const unsigned bins = ::min(counting.slice, plan.bins - static_cast<int>(first_bin));
  const unsigned of_parts = FewBins ? blockIdx.x : blockIdx.x / counting.slices;
  const unsigned of_batch = of_parts / counting.parts;
  const cl::Tile tile = job.tile(of_batch);
  const unsigned image = tile.image;
  const cl::Span xs = plan.across.tile(tile.column).within(job.columns);
  const cl::Span ys = plan.down.tile(tile.row).within(job.rows);
  const unsigned first_task = (of_parts - of_batch * counting.parts) * blockDim.x + threadIdx.x;
  const unsigned all_threads = counting.parts * blockDim.x;
  const int copies = FewBins ? warp_size : 1;
  auto* const own = reinterpret_cast<std::byte*>(shared_counts + threadIdx.x % copies);

  with_binner<T>(job, image, [&](auto binner) {
    // What does not count goes into a spare bin, which is quicker than a branch.
    const auto add = [&](T value, Count count = 1) {
      unsigned bin = binner(Lanes<Wide<T>>(value)).raw - first_bin;
      if (!(FewBins && std::is_integral_v<T>) && bin >= bins) bin = counting.slice;
      atomicAdd(reinterpret_cast<Count*>(own + bin * (copies * 4)), count);
    };
    for (unsigned task = first_task; task == first_task || task < counting.sweeping.tasks;
         task += all_threads) {
      const auto clear = [&] {
        if (task != first_task) return;
        for (int i = threadIdx.x; i < counting.slice * copies / 4; i += blockDim.x) {
          reinterpret_cast<Chunk*>(shared_counts)[i] = {};
        }
        __syncthreads();
      };
      const Column column = column_of<T>(job, counting.sweeping, image, xs, ys, task);
      // Pixels outside the tile are counted as zeros, and then taken back.
      const Chunk mask = column.mask();
      const int outside = (chunk_bytes - column.to + column.from) / sizeof(T);
      Count zeros = 0;
      column.for_each_chunk<2>(counting.sweeping.bounds, clear, [&](const Chunk& chunk, int /*row*/) {
        const Chunk inside{chunk.x & mask.x, chunk.y & mask.y, chunk.z & mask.z, chunk.w & mask.w};
        VG_UNROLL
        for (int i = 0; i < Elements<T>::size; ++i) add(Elements<T>::get(inside, i));
        zeros += outside;
      });
      if (zeros > 0) add(T(), -zeros);
    }
    if (plan.is_padded()) {
      job.for_each_in_padding(tile, first_task, all_threads,
                              [&](int x, int y) { add(*job.at<T>(image, x, y)); });
    }
  });
  __syncthreads();

  const Count* counts = shared_counts;
  if constexpr (FewBins) {
    if (const int bin = threadIdx.x; bin < counting.slice) {
      Count sum = 0;
      VG_UNROLL
      for (int i = 0; i < copies / 4; ++i) {
        const Chunk four =
            reinterpret_cast<const Chunk*>(shared_counts + bin * copies)[(i + threadIdx.x) % (copies / 4)];
        sum += four.x + four.y + four.z + four.w;
      }
      of_all_lanes[bin] = sum;
    }
    __syncthreads();
    counts = of_all_lanes;
  }
  const std::int64_t first =
      (counting.adds ? job.start_of(tile) : std::int64_t{of_parts} * plan.stride()) + first_bin;
  if (counting.tables != nullptr) return make_table(plan, counts, counting.tables + first);
  const int size = ::min(counting.slice, plan.stride() - static_cast<int>(first_bin));
  if (counting.adds) {
#pragma unroll 1
    for (int i = threadIdx.x; i < size; i += blockDim.x) {
      if (counts[i] != 0) atomicAdd(counting.counts + first + i, counts[i]);
    }
  } else {
#pragma unroll 2
    for (int i = threadIdx.x; i < size / 4; i += blockDim.x) {
      reinterpret_cast<Chunk*>(counting.counts + first)[i] = reinterpret_cast<const Chunk*>(counts)[i];
    }
  }
}

void launch_counting(const Context& context, const Counting& counting) {
  const DeviceGuard guard(context);
  const cl::Plan& plan = counting.job.plan;
  const bool has_few_bins = plan.bins <= few_bins;
  const int bytes = (counting.slice + 1) * (has_few_bins ? warp_size : 1) * sizeof(Count);
  const std::int64_t blocks =
      counting.job.patch.shape.batch * counting.job.tiles() * counting.parts * counting.slices;
  cl::with_type(plan, [&](auto value) {
    using T = decltype(value);
    const auto kernel = has_few_bins ? count_tiles<T, true> : count_tiles<T, false>;
    if (counting.slice > small_slice) {
      cuda_check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, large_slice_bytes),
                 "clahe");
    }
    kernel<<<blocks, counting.threads, bytes, context.stream()>>>(counting);
  });
  check_launch("clahe");
}

template <class T>
__global__ void search_for_extremes(const __grid_constant__ cl::Job job, Sweeping sweeping, unsigned parts,
                                    cl::Extremes* extremes) {
  const unsigned image = blockIdx.x / parts;
  float least = FLT_MAX;
  float greatest = -FLT_MAX;
  const Column column = column_of<T>(job, sweeping, image, job.columns, job.rows,
                                     blockIdx.x % parts * blockDim.x + threadIdx.x);
  const auto widen = [&](const Chunk& chunk, int /*row*/) {
    VG_UNROLL
    for (int i = 0; i < Elements<T>::size; ++i) {
      const bool is_inside = i * int{sizeof(T)} >= column.from && i * int{sizeof(T)} < column.to;
      const Lanes<float> level = level_of<T>(Lanes<Wide<T>>(Elements<T>::get(chunk, i)));
      least = ::min(least, is_inside ? finite_or<T>(level, FLT_MAX).raw : FLT_MAX);
      greatest = ::max(greatest, is_inside ? finite_or<T>(level, -FLT_MAX).raw : -FLT_MAX);
    }
  };
  column.for_each_chunk<2>(sweeping.bounds, [] {}, widen);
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
  const std::int64_t chunks = shape.width * shape.height * element_size(job.plan.type) / gpu::chunk_bytes;
  const std::int64_t to_fill =
      divide_up(multiprocessor_count(context) * 2 * threads / shape.batch + 1, threads) * threads;
  const gpu::Sweeping sweeping(job.patch, job.patch, shape.width, shape.height,
                               std::min(chunks / 2, to_fill));
  const std::int64_t parts = divide_up(sweeping.tasks, threads);
  with_type(job.plan, [&](auto value) {
    gpu::search_for_extremes<decltype(value)>
        <<<shape.batch * parts, threads, 0, context.stream()>>>(job, sweeping, parts, extremes);
  });
  check_launch("clahe");
}

template <>
void Cuda::count(Context& context, const Job& job, Count* counts) {
  gpu::Counting counting = gpu::share_counting(context, job);
  counting.counts = counts;
  counting.adds = true;
  gpu::launch_counting(context, counting);
}

template <>
void Cuda::tables_from_counts(const Context& context, const Plan& plan, std::int64_t images,
                              const Count* counts, Entry* tables) {
  gpu::launch_table_making(context, plan, images, const_cast<Count*>(counts), 1, tables);
}

template <>
void Cuda::tables_from_image(Context& context, const Job& job, Entry* tables) {
  gpu::Counting counting = gpu::share_counting(context, job);
  if (counting.parts == 1 && counting.slices == 1) {
    counting.tables = tables;
    return gpu::launch_counting(context, counting);
  }
  const std::int64_t images = job.patch.shape.batch;
  const Buffer counts =
      context.allocate(images * job.plan.tiles() * counting.parts * job.plan.stride() * sizeof(Count));
  counting.counts = static_cast<Count*>(counts.data());
  gpu::launch_counting(context, counting);
  gpu::launch_table_making(context, job.plan, images, counting.counts, counting.parts, tables);
}

}  // namespace vergence
