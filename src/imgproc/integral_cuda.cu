// The integral image on the GPU, in two launches. Nothing waits for another block, so float sums are always
// added in the same order.
#include <algorithm>
#include <array>

#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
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
constexpr int most_bands = 256;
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

/// How many chunks wide a strip can be, as registers allow.
template <class T, class Sum>
constexpr int widest_strip = sizeof(Sum) * Elements<T>::size <= 64 ? 4 : 2;

/// A block takes a strip from top to bottom, with a thread for each of its chunks in each band.
template <class T, class Sum>
__global__ void __launch_bounds__(widest_strip<T, Sum>* most_bands)
    sum_columns(const __grid_constant__ Bands<Sum> bands, unsigned strips, int strip_chunks) {
  constexpr int size = Elements<T>::size;
  constexpr int rows_in_flight = 3;
  __shared__ Sum of_warps[warp_size][widest_strip<T, Sum> * size];
  const Job& job = bands.job;
  const unsigned plane = blockIdx.x / strips;
  const int band = threadIdx.x >> (strip_chunks / 2);
  const int side = threadIdx.x & (strip_chunks - 1);
  const std::int64_t first = (std::int64_t{blockIdx.x - plane * strips} * strip_chunks + side) * size;
  const int bytes =
      ::min(::max(job.width * job.channels - first, std::int64_t{0}), std::int64_t{size}) * sizeof(T);

  admit_next_kernel();
  Sum sums[size] = {};
  const auto add_rows = [&](bool squared) {
    // Upwards, so that the rows which the next kernel needs first are still in the cache.
    const std::int64_t stride = -job.image.strides.row;
    const std::byte* row = job.image.row(plane, (band + 1) * bands.height - 1) + first * sizeof(T);
    const bool is_inside =
        bands.bounds.holds_window(row) && bands.bounds.holds_window(row + (bands.height - 1) * stride);
    for (int left = bands.height; left > 0; left -= rows_in_flight, row += rows_in_flight * stride) {
      Window windows[rows_in_flight];
      VG_UNROLL
      for (int r = 0; r < rows_in_flight; ++r) {
        windows[r] = load_window<true>(row + r * stride, r < left ? bytes : 0, is_inside, bands.bounds);
      }
      VG_UNROLL
      for (int r = 0; r < rows_in_flight; ++r) {
        const Chunk chunk = windows[r].cut(misalignment(row + r * stride));
        VG_UNROLL
        for (int i = 0; i < size; ++i) sums[i] += term_of<Sum>(Elements<T>::get(chunk, i), squared);
      }
    }
  };
  if (band < bands.count - 1) job.squared ? add_rows(true) : add_rows(false);

  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  VG_UNROLL
  for (int i = 0; i < size; ++i) {
    sums[i] = running_sum(sums[i], strip_chunks);
    if (lane >= warp_size - strip_chunks) of_warps[warp][side * size + i] = sums[i];
  }
  __syncthreads();
  for (int column = threadIdx.x; column < strip_chunks * size; column += blockDim.x) {
    Sum earlier = 0;
#pragma unroll 8
    for (int w = 0; w < blockDim.x / warp_size; ++w) {
      const Sum own = of_warps[w][column];
      of_warps[w][column] = earlier;
      earlier += own;
    }
  }
  __syncthreads();
  struct alignas(chunk_bytes) {
    Sum values[size];
  } result;
  VG_UNROLL
  for (int i = 0; i < size; ++i) result.values[i] = sums[i] + of_warps[warp][side * size + i];
  if (band < bands.count - 1)
    *reinterpret_cast<decltype(result)*>(bands.sums_above(plane, band + 1) + first) = result;
}

/// The pixels that a thread takes from each row. Floats are added in the same order whatever the channels.
template <class Sum>
constexpr int pixels_per_thread(int channels) {
  return std::is_integral_v<Sum> ? 8 / channels : 2;
}

/// A thread's values in one row, as they were loaded. Converting them would wait for the load.
template <class T, int Values, bool Aligned>
struct Loaded {
  VG_INLINE void load(const std::byte* row, int count) {
    VG_UNROLL
    for (int i = 0; i < Values; ++i) values[i] = i < count ? reinterpret_cast<const T*>(row)[i] : 0;
  }
  VG_INLINE auto operator[](int i) const { return values[i]; }

  std::conditional_t<std::is_integral_v<T>, std::uint32_t, T> values[Values];
};

template <class T, int Values>
struct Loaded<T, Values, true> {
  VG_INLINE void load(const std::byte* row, int count) {
    using Vector = std::conditional_t<Values * sizeof(T) == chunk_bytes, Chunk, uint2>;
    reinterpret_cast<Vector&>(chunk) = count > 0 ? *reinterpret_cast<const Vector*>(row) : Vector{};
  }
  VG_INLINE T operator[](int i) const { return Elements<T>::get(chunk, i); }

  Chunk chunk;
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
  if (length < Values * warp_size) {
#pragma unroll 1
    for (int i = lane; i < length; i += warp_size) row[i] = staged[i];
    return;
  }
  // Lanes that would start before the row take its end instead.
  const int first = lane - static_cast<int>(reinterpret_cast<std::uintptr_t>(row) / sizeof(Sum) % warp_size);
  const int wrap = first < 0 ? Values * warp_size : 0;
  staged += first;
  row += first;
  VG_UNROLL
  for (int i = 0; i < Values; ++i) run.values[i] = staged[i == 0 ? wrap : i * warp_size];
  VG_UNROLL
  for (int i = 0; i < Values; ++i) row[i == 0 ? wrap : i * warp_size] = run.values[i];
}

/// A block takes a band, in spans that are as wide as its threads reach. The usual job is `Plain`: its rows
/// are aligned, and nothing is squared.
template <class T, class Sum, int Channels, bool Plain = false>
__global__ void __launch_bounds__(most_threads, sizeof(Sum) == 4 || (sizeof(T) == 4 && Channels == 1) ? 2 : 1)
    fill_bands(const __grid_constant__ Bands<Sum> bands) {
  constexpr int values = pixels_per_thread<Sum>(Channels) * Channels;
  constexpr int rows_at_once = values == 2 ? 4 : 2;
  __shared__ __align__(chunk_bytes) Sum staged[most_warps][warp_size * values];
  __shared__ Sum of_warps[2][rows_at_once][Channels][most_warps + 1];
  const Job& job = bands.job;
  const int warp = threadIdx.x / warp_size;
  const int lane = threadIdx.x % warp_size;
  const unsigned plane = blockIdx.x / bands.count;
  const int band = blockIdx.x - plane * bands.count;
  const int top = band * bands.height;
  const int rows = ::min(bands.height, static_cast<int>(job.height) - top);
  const std::int64_t length = job.width * Channels;
  const std::int64_t table_stride = job.table.strides.row / std::int64_t{sizeof(Sum)};
  Sum* const table = reinterpret_cast<Sum*>(job.table.row(plane, top + 1));

  await_earlier_work();
  if (band == 0) {
    for (std::int64_t i = threadIdx.x; i < length + Channels; i += blockDim.x) table[i - table_stride] = 0;
  }
  int turn = 0;
  for (std::int64_t span = 0; span < length; span += blockDim.x * values) {
    const std::int64_t first = span + threadIdx.x * values;
    const int of_warp =
        ::min(::max(length - (first - lane * values), std::int64_t{0}), std::int64_t{warp_size * values});
    const int own = of_warp - lane * values;
    const std::byte* source = job.image.row(plane, top) + first * sizeof(T);
    Sum* destination = table + Channels + first - lane * values;

    // The block's first threads also fetch what lies left of the span: the table's last entry so far.
    const bool fetches = threadIdx.x < rows_at_once * Channels;
    Loaded<T, values, Plain> pixels[rows_at_once];
    Sum before_span = 0;
    const auto load = [&](int y) {
      VG_UNROLL
      for (int r = 0; r < rows_at_once; ++r, source += job.image.strides.row)
        pixels[r].load(source, y + r < rows ? own : 0);
      if (const int row = y + threadIdx.x / Channels; fetches && row < rows) {
        Sum* entry = table + row * table_stride + span + threadIdx.x % Channels;
        if (span == 0) {
          *entry = 0;
        } else {
          before_span = *entry;
        }
      }
    };
    load(0);
    Sum columns[values];
    const Sum* above = bands.sums_above(plane, band) + first;
    VG_UNROLL
    for (int i = 0; i < values; ++i) columns[i] = band > 0 && i < own ? above[i] : 0;

    for (int y = 0; y < rows; y += rows_at_once, turn ^= 1) {
      Sum sums[rows_at_once][values];
      VG_UNROLL
      for (int r = 0; r < rows_at_once; ++r) {
        VG_UNROLL
        for (int i = 0; i < values; ++i) {
          columns[i] += term_of<Sum>(pixels[r][i], !Plain && job.squared);
          sums[r][i] = i < Channels ? columns[i] : sums[r][i - Channels] + columns[i];
        }
      }
      if (fetches) of_warps[turn][threadIdx.x / Channels][threadIdx.x % Channels][0] = before_span;
      load(y + rows_at_once);
      Sum left[rows_at_once][Channels];
      VG_UNROLL
      for (int i = 0; i < rows_at_once * Channels; ++i) {
        const Sum so_far = running_sum(sums[i / Channels][values - Channels + i % Channels]);
        if (lane == warp_size - 1) of_warps[turn][i / Channels][i % Channels][warp + 1] = so_far;
        const Sum neighbours = __shfl_up_sync(whole_warp, so_far, 1);
        left[i / Channels][i % Channels] = lane == 0 ? 0 : neighbours;
      }
      __syncthreads();

      VG_UNROLL
      for (int i = 0; i < rows_at_once * Channels; ++i) {
        left[i / Channels][i % Channels] +=
            sum_across(lane <= warp ? of_warps[turn][i / Channels][i % Channels][lane] : 0);
      }
      VG_UNROLL
      for (int r = 0; r < rows_at_once; ++r, destination += table_stride) {
        VG_UNROLL
        for (int i = 0; i < values; ++i) sums[r][i] += left[r][i % Channels];
        store_row(sums[r], staged[warp], destination, y + r < rows ? of_warp : 0);
      }
    }
    __syncthreads();
  }
}

template <class T, class Sum>
auto filling_kernel(const Job& job) {
  constexpr int pixels = pixels_per_thread<Sum>(1);
  if (job.channels == 1 && !job.squared && job.width % pixels == 0 &&
      job.image.has_rows_aligned_to(pixels * sizeof(T))) {
    return fill_bands<T, Sum, 1, true>;
  }
  return std::array{fill_bands<T, Sum, 1>, fill_bands<T, Sum, 2>, fill_bands<T, Sum, 3>,
                    fill_bands<T, Sum, 4>}[job.channels - 1];
}

template <class T, class Sum>
void launch_integral(Context& context, const Job& job) {
  const std::int64_t per_row = divide_up(job.width, pixels_per_thread<Sum>(job.channels));
  const int threads = round_up(divide_up(per_row, divide_up(per_row, most_threads)), warp_size);
  // Enough bands to fill the GPU. Those of floats decide their rounding, so they depend only on the height.
  const std::int64_t to_fill = multiprocessor_count(context) * (2 * most_threads / threads) / job.planes;
  const std::int64_t wanted =
      std::is_integral_v<Sum> ? std::clamp<std::int64_t>(to_fill, 1, most_bands) : most_bands;
  const int height =
      static_cast<int>(std::max<std::int64_t>(divide_up(job.height, wanted), least_band_height));
  const int count = static_cast<int>(divide_up(job.height, height));
  // Wide strips read faster, where there are still enough of them. The width also decides how floats round.
  const std::int64_t chunks = job.planes * job.width * job.channels / Elements<T>::size;
  const bool is_wide = std::is_floating_point_v<T> || chunks >= 3 * multiprocessor_count(context);
  const int strip_chunks = is_wide ? widest_strip<T, Sum> : 2;
  const std::int64_t strips = divide_up(job.width * job.channels, strip_chunks * Elements<T>::size);
  const std::int64_t stride = strips * strip_chunks * Elements<T>::size;
  const Buffer above = context.allocate(job.planes * (count - 1) * stride * sizeof(Sum));
  const Bands<Sum> bands{job, Bounds(job.image_view), count, height, static_cast<Sum*>(above.data()), stride};
  if (count > 1) {
    sum_columns<T, Sum>
        <<<job.planes * strips, round_up((count - 1) * strip_chunks, warp_size), 0, context.stream()>>>(
            bands, strips, strip_chunks);
    check_launch("integral");
  }
  launch_early(context, "integral", filling_kernel<T, Sum>(job), job.planes * count, threads, bands);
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
