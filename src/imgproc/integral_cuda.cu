// The integral image on the GPU, in two launches. Nothing waits for another block, so float sums are always
// added in the same order.
#include <algorithm>

#include "core/device_guard.h"
#include "core/multiprocessors.h"
#include "core/rounding.h"
#include "core/warp_cuda.h"
#include "imgproc/chunks_cuda.h"
#include "imgproc/integral_stages.h"

namespace vergence::gpu {
namespace {

using integral_stages::Job;
using integral_stages::term_of;

constexpr int most_threads = 512;
constexpr int most_warps = most_threads / warp_size;
/// The first kernel gives each band two threads, so that together they read a whole sector.
constexpr int strip_chunks = 2;
constexpr int most_bands = most_threads / strip_chunks;
constexpr int least_band_height = 8;

template <class Sum>
struct Bands {
  Job job;
  Bounds bounds;
  int count;
  int height;
  /// The sums of each column above each band but the first, in rows that are whole strips.
  Sum* above;
  std::int64_t stride;

  VG_INLINE Sum* sums_above(unsigned plane, int band) const {
    return above + (std::int64_t{plane} * (count - 1) + band - 1) * stride;
  }
};

/// A block takes a narrow strip from top to bottom.
template <class T, class Sum>
__global__ void __launch_bounds__(most_threads)
    sum_columns(const __grid_constant__ Bands<Sum> bands, unsigned strips) {
  constexpr int size = Elements<T>::size;
  constexpr int rows_in_flight = 8;
  __shared__ Sum of_warps[most_warps][strip_chunks * size];
  const Job& job = bands.job;
  const unsigned plane = blockIdx.x / strips;
  const int band = threadIdx.x / strip_chunks;
  const int side = threadIdx.x % strip_chunks;
  const std::int64_t first = (std::int64_t{blockIdx.x - plane * strips} * strip_chunks + side) * size;
  const int bytes =
      ::min(::max(job.width * job.channels - first, std::int64_t{0}), std::int64_t{size}) * sizeof(T);

  Sum sums[size] = {};
  if (band < bands.count - 1) {
    const std::int64_t stride = job.image.strides.row;
    const std::byte* row = job.image.row(plane, band * bands.height) + first * sizeof(T);
    for (int left = bands.height; left > 0; left -= rows_in_flight, row += rows_in_flight * stride) {
      Window windows[rows_in_flight];
      VG_UNROLL
      for (int r = 0; r < rows_in_flight; ++r)
        windows[r] = load_window(row + r * stride, 0, r < left ? bytes : 0, bands.bounds);
      VG_UNROLL
      for (int r = 0; r < rows_in_flight; ++r) {
        const Chunk chunk = windows[r].cut(misalignment(row + r * stride));
        VG_UNROLL
        for (int i = 0; i < size; ++i) sums[i] += term_of<Sum>(Elements<T>::get(chunk, i), job.squared);
      }
    }
  }

  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  VG_UNROLL
  for (int i = 0; i < size; ++i) {
    sums[i] = running_sum<strip_chunks>(sums[i]);
    if (lane >= warp_size - strip_chunks) of_warps[warp][side * size + i] = sums[i];
  }
  __syncthreads();
  Sum earlier = 0;
  for (int w = 0; w < warp; ++w) earlier += of_warps[w][lane % (strip_chunks * size)];
  struct alignas(chunk_bytes) {
    Sum values[size];
  } result;
  VG_UNROLL
  for (int i = 0; i < size; ++i)
    result.values[i] = sums[i] + __shfl_sync(whole_warp, earlier, side * size + i);
  if (band < bands.count - 1)
    *reinterpret_cast<decltype(result)*>(bands.sums_above(plane, band + 1) + first) = result;
}

/// A thread's share of a band. Floats are added in the same order whatever the channels.
template <class Sum, int Channels>
struct Share {
  static constexpr int pixels = std::is_integral_v<Sum> ? 8 / Channels : 2;
  static constexpr int values = pixels * Channels;
  static constexpr int rows = Channels > 1 ? 2 : 4;
};

/// Writes a warp's values so that each store fills whole lines, wherever the row starts.
template <class Sum, int Values>
VG_INLINE void store_row(const Sum (&values)[Values], Sum* staged, Sum* row, int length) {
  struct alignas(Values * sizeof(Sum) % chunk_bytes == 0 ? chunk_bytes : 8) Run {
    Sum values[Values];
  } run;
  const int lane = threadIdx.x % warp_size;
  VG_UNROLL
  for (int i = 0; i < Values; ++i) run.values[i] = values[i];
  __syncwarp();
  reinterpret_cast<Run*>(staged)[lane] = run;
  __syncwarp();
  const int first = lane - static_cast<int>(reinterpret_cast<std::uintptr_t>(row) / sizeof(Sum) % warp_size);
  VG_UNROLL
  for (int i = 0; i <= Values; ++i) {
    const int at = first + i * warp_size;
    if (static_cast<unsigned>(at) < length) row[at] = staged[at];
  }
}

/// A block takes a band, in spans that are as wide as its threads reach.
template <class T, class Sum, int Channels>
__global__ void __launch_bounds__(most_threads, sizeof(Sum) == 4 ? 2 : 1)
    fill_bands(const __grid_constant__ Bands<Sum> bands) {
  constexpr int values = Share<Sum, Channels>::values;
  constexpr int rows_at_once = Share<Sum, Channels>::rows;
  __shared__ __align__(chunk_bytes) Sum staged[most_warps][warp_size * values];
  __shared__ Sum of_warps[2][rows_at_once][Channels][most_warps + 1];
  const Job& job = bands.job;
  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  const unsigned plane = blockIdx.x / bands.count;
  const int band = blockIdx.x - plane * bands.count;
  const int top = band * bands.height;
  const int bottom = ::min(top + bands.height, static_cast<int>(job.height));
  const std::int64_t length = job.width * Channels;
  std::byte* const table = job.table.row(plane, 0);
  const auto table_row = [&](int y) { return reinterpret_cast<Sum*>(table + y * job.table.strides.row); };

  if (band == 0) {
    for (std::int64_t i = threadIdx.x; i < length + Channels; i += blockDim.x) table_row(0)[i] = 0;
  }
  int turn = 0;
  for (std::int64_t span = 0; span < length; span += blockDim.x * values) {
    const std::int64_t first = span + threadIdx.x * values;
    const int own = ::min(::max(length - first, std::int64_t{0}), std::int64_t{values});
    const std::int64_t warp_first = span + warp * warp_size * values;
    const int of_warp = ::min(::max(length - warp_first, std::int64_t{0}), std::int64_t{warp_size * values});
    const std::byte* source = job.image.row(plane, top) + first * sizeof(T);
    Sum columns[values];
    VG_UNROLL
    for (int i = 0; i < values; ++i)
      columns[i] = band > 0 && i < own ? bands.sums_above(plane, band)[first + i] : 0;

    for (int y = top; y < bottom;
         y += rows_at_once, turn ^= 1, source += rows_at_once * job.image.strides.row) {
      T pixels[rows_at_once][values];
      VG_UNROLL
      for (int r = 0; r < rows_at_once; ++r) {
        const auto* row = reinterpret_cast<const T*>(source + r * job.image.strides.row);
        VG_UNROLL
        for (int i = 0; i < values; ++i) pixels[r][i] = y + r < bottom && i < own ? row[i] : 0;
      }
      // What lies left of the span is the table's last entry so far.
      if (threadIdx.x < rows_at_once * Channels && y + threadIdx.x / Channels < bottom) {
        Sum* entry = table_row(y + threadIdx.x / Channels + 1) + span + threadIdx.x % Channels;
        if (span == 0) *entry = 0;
        of_warps[turn][threadIdx.x / Channels][threadIdx.x % Channels][0] = span == 0 ? 0 : *entry;
      }

      Sum sums[rows_at_once][values];
      Sum left[rows_at_once][Channels];
      VG_UNROLL
      for (int r = 0; r < rows_at_once; ++r) {
        VG_UNROLL
        for (int i = 0; i < values; ++i) {
          columns[i] += term_of<Sum>(pixels[r][i], job.squared);
          sums[r][i] = i < Channels ? columns[i] : sums[r][i - Channels] + columns[i];
        }
        VG_UNROLL
        for (int c = 0; c < Channels; ++c) {
          const Sum so_far = running_sum(sums[r][values - Channels + c]);
          if (lane == warp_size - 1) of_warps[turn][r][c][warp + 1] = so_far;
          const Sum neighbours = __shfl_up_sync(whole_warp, so_far, 1);
          left[r][c] = lane == 0 ? 0 : neighbours;
        }
      }
      __syncthreads();

      VG_UNROLL
      for (int r = 0; r < rows_at_once; ++r) {
        if (y + r >= bottom) break;
        VG_UNROLL
        for (int c = 0; c < Channels; ++c)
          left[r][c] += sum_across(lane <= warp ? of_warps[turn][r][c][lane] : 0);
        VG_UNROLL
        for (int i = 0; i < values; ++i) sums[r][i] += left[r][i % Channels];
        store_row(sums[r], staged[warp], table_row(y + r + 1) + Channels + warp_first, of_warp);
      }
    }
    __syncthreads();
  }
}

template <class T, class Sum>
void launch_integral(Context& context, const Job& job) {
  // Two blocks for each multiprocessor fill the GPU, which a large batch does with a band for each image. The
  // bands of floats decide their rounding, so they depend on nothing but the height.
  const std::int64_t to_fill = 2 * multiprocessor_count(context) / job.planes;
  const std::int64_t wanted =
      std::is_integral_v<Sum> ? std::clamp<std::int64_t>(to_fill, 1, most_bands) : most_bands;
  const int height =
      static_cast<int>(std::max<std::int64_t>(divide_up(job.height, wanted), least_band_height));
  const int count = static_cast<int>(divide_up(job.height, height));
  const std::int64_t strips = divide_up(job.width * job.channels, strip_chunks * Elements<T>::size);
  const std::int64_t stride = strips * strip_chunks * Elements<T>::size;
  const Buffer above = context.allocate(job.planes * (count - 1) * stride * sizeof(Sum));
  const Bands<Sum> bands{job, Bounds(job.image_view), count, height, static_cast<Sum*>(above.data()), stride};
  if (count > 1) {
    const int threads = round_up((count - 1) * strip_chunks, warp_size);
    sum_columns<T, Sum><<<job.planes * strips, threads, 0, context.stream()>>>(bands, strips);
    check_launch("integral");
  }

  const auto fill = [&](auto kernel, int pixels_per_thread) {
    const std::int64_t needed = divide_up(job.width, pixels_per_thread);
    const int threads = round_up(divide_up(needed, divide_up(needed, most_threads)), warp_size);
    kernel<<<job.planes * count, threads, 0, context.stream()>>>(bands);
    check_launch("integral");
  };
  if (job.channels == 1) fill(fill_bands<T, Sum, 1>, Share<Sum, 1>::pixels);
  if (job.channels == 2) fill(fill_bands<T, Sum, 2>, Share<Sum, 2>::pixels);
  if (job.channels == 3) fill(fill_bands<T, Sum, 3>, Share<Sum, 3>::pixels);
  if (job.channels == 4) fill(fill_bands<T, Sum, 4>, Share<Sum, 4>::pixels);
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void integral_stages::Backend<Device::Kind::cuda>::run(Context& context, const Job& job) {
  const DeviceGuard guard(context);
  with_types(
      job, [&](auto value, auto sum) { gpu::launch_integral<decltype(value), decltype(sum)>(context, job); });
}

}  // namespace vergence
