// Flips and transposes on the GPU. A block reads a tile into shared memory, rearranges it there, and writes
// it out. Only the middle step knows about pixels; the others move aligned chunks of rows.
#include <algorithm>
#include <limits>

#include "core/device_guard.h"
#include "core/rounding.h"
#include "imgproc/chunks_cuda.h"
#include "imgproc/flip_stages.h"
#include "vergence/error.h"

namespace vergence::gpu {
namespace {

using flip_stages::Job;
using flip_stages::Move;

/// For pixels of `P` bytes. `Small` tiles give a small image's work to more threads.
template <int P, bool Transposed, bool Aligned, bool Small = false>
struct Tiling {
  static constexpr int pixel_bytes = P;
  static constexpr bool is_transposed = Transposed;
  static constexpr bool is_aligned = Aligned;
  static constexpr int side = (P == 1 ? 128 : P <= 6 ? 64 : P <= 24 ? 32 : 16) / (Small ? 2 : 1);
  /// The ends of rows that are not aligned are slow to write, so those are longer.
  static constexpr int width =
      Transposed ? (!Aligned && (P <= 4 || P == 8) ? 2 * side : side) : (P % 3 == 0 ? 768 : 512) / P;
  static constexpr int height = Transposed ? side : (P % 3 == 0 ? 16 : 32) / (Small ? 4 : 1);
  static constexpr int row_bytes = width * P;
  static constexpr int row_chunks = row_bytes / chunk_bytes;
  static constexpr int source_row_chunks = (Transposed ? height : width) * P / chunk_bytes;
  static constexpr int chunks_per_thread = P % 3 == 0 ? 3 : Small ? 1 : 4;
  static constexpr int threads = height * row_chunks / chunks_per_thread;

  /// A unit is the pixels that one thread rearranges. Its rows are whole words.
  static constexpr int unit_width = !Transposed && 16 % P == 0 ? 16 / P : P % 4 == 0 ? 1 : P % 2 == 0 ? 2 : 4;
  static constexpr int unit_height = Transposed ? unit_width : 1;
  static constexpr int unit_words = unit_width * P / 4;
  static constexpr int units_across = width / unit_width;
  static constexpr int source_units_across = (Transposed ? height : width) / unit_width;
  static constexpr int units_per_thread = units_across * (height / unit_height) / threads;

  struct alignas(std::min(4 * (unit_words & -unit_words), 16)) UnitRow {
    std::uint32_t words[unit_words];
  };
};

/// Rows of a tile in global memory.
template <class Byte>
struct Rows {
  Byte* first;
  std::int64_t stride;
  int count;
  int bytes;

  VG_INLINE Byte* operator[](int row) const { return first + row * stride; }
};

/// One row of a rearranged unit.
template <class T, int P = T::pixel_bytes, bool Transposed = T::is_transposed>
VG_INLINE typename T::UnitRow rearranged(const typename T::UnitRow (&unit)[T::unit_height], int row) {
  typename T::UnitRow result;
  VG_UNROLL
  for (int word = 0; word < T::unit_words; ++word) {
    // Where each byte comes from. All of this is known when the loops are unrolled.
    int from[4];
    VG_UNROLL
    for (int i = 0; i < 4; ++i) {
      const int pixel = (4 * word + i) / P;
      const int source = Transposed ? pixel * T::unit_width + row : T::unit_width - 1 - pixel;
      from[i] = source * P + (4 * word + i) % P;
    }
    const auto word_of = [&](int i) {
      return unit[from[i] / 4 / T::unit_words].words[from[i] / 4 % T::unit_words];
    };
    const auto pick = [&](int i, int first) {
      return from[i] % 4 + (from[i] / 4 == from[first] / 4 ? 0 : 4);
    };
    const auto is_in_outer_words = [&](int i) {
      return from[i] / 4 == from[0] / 4 || from[i] / 4 == from[3] / 4;
    };
    if (P % 4 == 0) {
      result.words[word] = word_of(0);
    } else if (is_in_outer_words(1) && is_in_outer_words(2)) {
      result.words[word] = __byte_perm(word_of(0), word_of(3),
                                       pick(0, 0) | pick(1, 0) << 4 | pick(2, 0) << 8 | pick(3, 0) << 12);
    } else {
      result.words[word] =
          __byte_perm(__byte_perm(word_of(0), word_of(1), pick(0, 0) | pick(1, 0) << 4),
                      __byte_perm(word_of(2), word_of(3), pick(2, 2) | pick(3, 2) << 4), 0x5410);
    }
  }
  return result;
}

template <class T, int P = T::pixel_bytes, bool Transposed = T::is_transposed>
VG_INLINE void rearrange(Chunk* tile) {
  auto* rows = reinterpret_cast<typename T::UnitRow*>(tile);
  typename T::UnitRow units[T::units_per_thread][T::unit_height];
  const auto place = [&](int i) {
    const unsigned index = threadIdx.x + i * T::threads;
    const unsigned x = index % T::source_units_across;
    const unsigned y = index / T::source_units_across;
    // Along a diagonal, neither the reads nor the writes of a warp meet in a bank.
    return uint2{x, Transposed ? (y + x) % T::units_across : y};
  };
  VG_UNROLL
  for (int i = 0; i < T::units_per_thread; ++i) {
    const auto [x, y] = place(i);
    VG_UNROLL
    for (int row = 0; row < T::unit_height; ++row) {
      units[i][row] = rows[(y * T::unit_height + row) * T::source_units_across + x];
    }
  }
  __syncthreads();
  VG_UNROLL
  for (int i = 0; i < T::units_per_thread; ++i) {
    const auto [x, y] = place(i);
    VG_UNROLL
    for (int row = 0; row < T::unit_height; ++row) {
      const unsigned index =
          Transposed ? (x * T::unit_height + row) * T::units_across + y : (y + 1) * T::units_across - 1 - x;
      rows[index] = rearranged<T>(units[i], row);
    }
  }
  __syncthreads();
}

/// Calls `use(i, row, offset)` for each of the thread's chunks of a tile.
template <class T, int RowChunks, class Use>
VG_INLINE void for_each_chunk(const Use& use) {
  VG_UNROLL
  for (int i = 0; i < T::chunks_per_thread; ++i) {
    const unsigned index = threadIdx.x + i * T::threads;
    use(i, static_cast<int>(index / RowChunks), static_cast<int>(index % RowChunks * chunk_bytes));
  }
}

struct Launch {
  Job job;
  Bounds bounds;  ///< Of what is read.
  unsigned tiles_across;
  unsigned tiles_down;
};

/// The rows that a block reads and writes. In an exchange, the tile's lower half goes the other way.
template <class T, int P = T::pixel_bytes, bool Transposed = T::is_transposed>
struct Tile {
  VG_INLINE explicit Tile(const Launch& launch) : exchange(!Transposed && launch.job.exchange) {
    const Job& job = launch.job;
    const int height = exchange ? T::height / 2 : T::height;
    const unsigned line = blockIdx.x / launch.tiles_across;
    const unsigned plane = line / launch.tiles_down;
    const std::int64_t x = std::int64_t{blockIdx.x - line * launch.tiles_across} * T::width;
    const int y = (line - plane * launch.tiles_down) * height;
    const int columns = static_cast<int>(::min(job.width - x, std::int64_t{T::width}));
    const int rows = ::min(static_cast<int>(job.height) - y, height);
    to = {job.destination.row(plane, y) + x * P, job.destination.strides.row, rows, columns * P};
    if constexpr (Transposed) {
      from = {job.source.row(plane, x) + std::int64_t{y} * P, job.source.strides.row, columns, rows * P};
    } else {
      const bool is_mirror = job.move == Move::mirror;
      from = {job.source.row(plane, y) + (is_mirror ? job.width - x - columns : x) * P,
              job.source.strides.row, rows, columns * P};
      shift = is_mirror ? T::row_bytes - to.bytes : 0;
    }
  }

  VG_INLINE bool is_reversed(int row) const { return exchange && row >= T::height / 2; }
  VG_INLINE int own(int row) const { return is_reversed(row) ? row - T::height / 2 : row; }
  VG_INLINE const std::byte* source(int row) const { return is_reversed(row) ? to[own(row)] : from[row]; }
  VG_INLINE std::byte* destination(int row) const {
    return is_reversed(row) ? const_cast<std::byte*>(from[own(row)]) : to[row];
  }
  VG_INLINE int bytes_read(int row) const { return own(row) < from.count ? from.bytes : 0; }
  VG_INLINE int bytes_written(int row) const { return own(row) < to.count ? to.bytes : 0; }

  bool exchange;
  Rows<const std::byte> from;
  Rows<std::byte> to;
  int shift = 0;  ///< Where a short row starts once it is mirrored.
};

template <class T>
__global__ void __launch_bounds__(T::threads) move_tiles(const __grid_constant__ Launch launch) {
  constexpr bool aligned = T::is_aligned;
  __shared__ Chunk staged[T::height * T::row_chunks + 1];
  const Tile<T> tile(launch);

  Window windows[T::chunks_per_thread];
  for_each_chunk<T, T::source_row_chunks>([&](int i, int row, int offset) {
    const std::byte* address = tile.source(row) + offset;
    if constexpr (aligned) {
      windows[i].low = offset < tile.bytes_read(row) ? *reinterpret_cast<const Chunk*>(address) : Chunk{};
    } else {
      const int bytes = ::min(::max(tile.bytes_read(row) - offset, 0), chunk_bytes);
      windows[i] = load_window(address, bytes, launch.bounds.holds_window(address), launch.bounds);
    }
  });
  for_each_chunk<T, T::source_row_chunks>([&](int i, int row, int offset) {
    staged[threadIdx.x + i * T::threads] = windows[i].cut(aligned ? 0 : misalignment(tile.source(row)));
  });
  __syncthreads();
  if (T::is_transposed || T::pixel_bytes > 1 || launch.job.move == Move::mirror) rearrange<T>(staged);

  for_each_chunk<T, T::row_chunks>([&](int /*i*/, int row, int offset) {
    std::byte* destination = tile.destination(row);
    const int bytes = tile.bytes_written(row);
    const int start = row * T::row_bytes + tile.shift;
    const int head = aligned ? 0 : ::min((chunk_bytes - misalignment(destination)) % chunk_bytes, bytes);
    if (head + offset + chunk_bytes <= bytes) {
      const unsigned at = start + head + offset;
      Window window{staged[at / chunk_bytes], {}};
      if (!aligned && at % chunk_bytes != 0) window.high = staged[at / chunk_bytes + 1];
      *reinterpret_cast<Chunk*>(destination + head + offset) = window.cut(aligned ? 0 : at % chunk_bytes);
    }
    if constexpr (!aligned) {
      // The row's threads share the bytes before its first chunk and after its last.
      const int tail = (bytes - head) % chunk_bytes;
#pragma unroll 1
      for (int i = offset / chunk_bytes; i < head + tail; i += T::row_chunks) {
        const int at = i < head ? i : bytes - tail + i - head;
        destination[at] = reinterpret_cast<const std::byte*>(staged)[start + at];
      }
    }
  });
}

template <class T, int P = T::pixel_bytes, bool Transposed = T::is_transposed>
void launch_tiles(const Context& context, const Job& job) {
  const std::int64_t across = divide_up(job.width, T::width);
  const std::int64_t down = divide_up(job.height, job.exchange ? T::height / 2 : T::height);
  const std::int64_t tiles = across * down * job.planes;
  if (tiles > std::numeric_limits<int>::max())
    throw InvalidArgument("flip: the batch has too many tiles for a GPU");
  const auto bounds_of = [&](const auto& planes, std::int64_t width, std::int64_t height) {
    return Bounds({planes.data,
                   ElementType::u8,
                   {},
                   {width * P, height, planes.per_image, job.planes / planes.per_image},
                   {planes.strides.batch, planes.strides.row, 1, planes.strides.channel}});
  };
  Bounds bounds = Transposed ? bounds_of(job.source, job.height, job.width)
                             : bounds_of(job.source, job.width, job.height);
  if (job.exchange) bounds.include(bounds_of(job.destination, job.width, job.height));
  const Launch launch{job, bounds, static_cast<unsigned>(across), static_cast<unsigned>(down)};
  move_tiles<T><<<tiles, T::threads, 0, context.stream()>>>(launch);
  check_launch("flip");
}

template <int P, bool Transposed>
void launch_best_tiles(const Context& context, const Job& job) {
  const bool aligned = job.source.has_rows_aligned_to(chunk_bytes) &&
                       job.destination.has_rows_aligned_to(chunk_bytes) && job.width * P % chunk_bytes == 0 &&
                       (!Transposed || job.height * P % chunk_bytes == 0);
  if (!aligned) return launch_tiles<Tiling<P, Transposed, false>>(context, job);
  if constexpr (4 % P == 0) {
    constexpr std::int64_t most_small_bytes = 1'500'000;
    if (job.planes * job.height * job.width * P <= most_small_bytes)
      return launch_tiles<Tiling<P, Transposed, true, true>>(context, job);
  }
  launch_tiles<Tiling<P, Transposed, true>>(context, job);
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void flip_stages::Backend<Device::Kind::cuda>::run(Context& context, const Job& job) {
  const DeviceGuard guard(context);
  with_pixel_size(job.pixel_bytes, [&](auto size) {
    constexpr int pixel_bytes = decltype(size)::value;
    if (job.move == Move::transpose) return gpu::launch_best_tiles<pixel_bytes, true>(context, job);
    gpu::launch_best_tiles<pixel_bytes, false>(context, job);
  });
}

}  // namespace vergence
