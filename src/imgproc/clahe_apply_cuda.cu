// Blends tables on the GPU. A block stays within one cell, so it needs only four of them.
#include <algorithm>

#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "imgproc/clahe_math.h"
#include "imgproc/rectangle_cuda.h"

namespace vergence::gpu {
namespace {

using Floats = Lanes<float>;
using Tables = Corners<const cl::Entry*>;

constexpr int threads = 256;
/// The weights of 16 pixels need more registers.
constexpr int blocks_per_multiprocessor(std::size_t element_bytes) { return element_bytes == 1 ? 2 : 3; }

struct Blending {
  cl::Job job;
  const cl::Entry* tables;
  ushort4* packed;  ///< Each cell's four tables side by side, where they are.
  MutableImageView out;
  Sweeping sweeping;
  unsigned parts;  ///< Of a cell.
};

/// The cell that a block works on.
struct Place {
  VG_INLINE Place(const cl::Job& job, unsigned parts)
      : index(blockIdx.x / parts), part(blockIdx.x - index * parts), cell(job, job.cell(index)) {}

  unsigned index;
  unsigned part;
  Cell cell;
};

/// Any tables, read where they are.
struct FourTables {
  VG_INLINE FourTables(const Blending& blending, const Place& place)
      : tables(place.cell.tables(blending.job, blending.tables)) {}

  VG_INLINE void prepare(int /*bins*/) const {}

  VG_INLINE Corners<Floats> operator()(int bin) const {
    const auto entry = [&](const cl::Entry* table) { return to_float(table[bin]); };
    return {entry(tables.upper_left), entry(tables.upper_right), entry(tables.lower_left),
            entry(tables.lower_right)};
  }

  Tables tables;
};

/// Scattered loads cost the same whatever their size, so this takes a quarter of the time.
struct PackedTables {
  VG_INLINE PackedTables(const Blending& blending, const Place& place)
      : entries(blending.packed + std::int64_t{place.index} * blending.job.plan.stride()) {}

  VG_INLINE void prepare(int /*bins*/) const {}

  VG_INLINE Corners<Floats> operator()(int bin) const {
    const ushort4 four = entries[bin];
    return {to_float(four.x), to_float(four.y), to_float(four.z), to_float(four.w)};
  }

  ushort4* entries;
};

/// A thread takes two bins at a time.
__global__ void pack_tables(const __grid_constant__ Blending blending, unsigned parts) {
  const Place place(blending.job, parts);
  const Tables tables = FourTables(blending, place).tables;
  auto* packed = reinterpret_cast<uint4*>(PackedTables(blending, place).entries);
  admit_next_kernel();
  await_earlier_work();
  if (place.cell.is_empty()) return;
#pragma unroll 4
  for (int i = place.part * threads + threadIdx.x; i < blending.job.plan.stride() / 2; i += parts * threads) {
    const auto pair = [&](const cl::Entry* table) {
      return __ldcg(reinterpret_cast<const std::uint32_t*>(table) + i);
    };
    const Corners<std::uint32_t> two{pair(tables.upper_left), pair(tables.upper_right),
                                     pair(tables.lower_left), pair(tables.lower_right)};
    __stcg(packed + i, uint4{__byte_perm(two.upper_left, two.upper_right, 0x5410),
                             __byte_perm(two.lower_left, two.lower_right, 0x5410),
                             __byte_perm(two.upper_left, two.upper_right, 0x7632),
                             __byte_perm(two.lower_left, two.lower_right, 0x7632)});
  }
}

/// Small tables as floats in shared memory, side by side.
struct SharedTables : FourTables {
  using FourTables::FourTables;

  static constexpr int most_bins = threads;
  /// Eight lanes are served at a time, and each has a copy in banks of its own.
  static constexpr int copies = 8;

  static VG_INLINE float4* entries() {
    __shared__ float4 shared[most_bins * copies];
    return shared;
  }

  VG_INLINE void prepare(int bins) const {
    if (const int bin = threadIdx.x; bin < bins) {
      const Corners<Floats> four = FourTables::operator()(bin);
      VG_UNROLL
      for (int copy = 0; copy < copies; ++copy) {
        entries()[bin * copies + (bin + copy) % copies] = {four.upper_left.raw, four.upper_right.raw,
                                                           four.lower_left.raw, four.lower_right.raw};
      }
    }
    __syncthreads();
  }

  VG_INLINE Corners<Floats> operator()(int bin) const {
    const float4 four = (entries() + threadIdx.x % copies)[bin * copies];
    return {four.x, four.y, four.z, four.w};
  }
};

template <class T, class Lookup>
__global__ void __launch_bounds__(threads, blocks_per_multiprocessor(sizeof(T)))
    blend_cells(const __grid_constant__ Blending blending) {
  constexpr int size = Elements<T>::size;
  const cl::Job& job = blending.job;
  const Place place(job, blending.parts);
  const Cell& cell = place.cell;
  std::byte* out = job.address(blending.out, cell.image, cell.xs.begin, cell.ys.begin);
  const Column column(blending.sweeping, job.address(job.patch, cell.image, cell.xs.begin, cell.ys.begin),
                      out, cell.xs.size() * sizeof(T), cell.ys.size(), place.part * threads + threadIdx.x);
  if (__syncthreads_or(column.top < column.bottom) == 0) return;
  out += column.top * blending.out.strides.row + column.offset;
  Floats rights[size];
  VG_UNROLL
  for (int i = 0; i < size; ++i) {
    rights[i] =
        cell.across.weight(to_float(cell.xs.begin + static_cast<int>(column.offset >> (sizeof(T) / 2)) + i));
  }
  const Lookup lookup(blending, place);

  await_earlier_work();
  with_binner<T>(job, cell.image, [&](auto binner) {
    const auto blend_chunk = [&](const Chunk& chunk, int row) {
      const float lower = cell.down.weight(static_cast<float>(cell.ys.begin + row));
      Wide<T> results[size];
      VG_UNROLL
      for (int i = 0; i < size; ++i) {
        const Lanes<Wide<T>> value = Elements<T>::get(chunk, i);
        results[i] = blend<T>(value, lookup(binner.or_last(value).raw), rights[i], lower).raw;
      }
      store_part(Elements<T>::pack(results), out, column.from, column.to);
      out += column.sweep * blending.out.strides.row;
    };
    column.for_each_chunk<1>(blending.sweeping.bounds, [&] { lookup.prepare(job.plan.bins); }, blend_chunk);
  });
}

void launch_blending(Context& context, const cl::Job& job, const cl::Entry* tables,
                     const MutableImageView& out) {
  const cl::Plan& plan = job.plan;
  const Shape& shape = job.patch.shape;
  const std::int64_t cells = shape.batch * job.cells();
  const std::int64_t pixels = shape.width * shape.height * shape.batch;
  // Rounding can move a cell's edge, by more than a pixel only along millions of them.
  const auto longest = [](const cl::Side& side, std::int64_t patch) {
    return std::min<std::int64_t>(side.tile_size + 1 + (side.pixels >> 21), patch);
  };
  const std::int64_t width = longest(plan.across, shape.width);
  const std::int64_t height = longest(plan.down, shape.height);
  // Long columns repay a thread's set-up, as long as there are enough to fill the GPU.
  constexpr int longest_column = 16;
  const std::int64_t bytes = element_size(plan.type);
  const std::int64_t to_fill = multiprocessor_count(context) * blocks_per_multiprocessor(bytes) *
                               std::min<std::int64_t>(plan.tile_area(), shape.width * shape.height) / pixels;
  const std::int64_t wanted =
      threads * std::max(to_fill, divide_up(width * height * bytes, chunk_bytes * longest_column * threads));
  const Sweeping sweeping(job.patch, out, width, height, wanted);
  Blending blending{job, tables,   nullptr,
                    out, sweeping, static_cast<unsigned>(divide_up(sweeping.tasks, threads))};

  const bool is_small = plan.bins <= SharedTables::most_bins;
  const bool packs = !is_small && pixels >= cells * plan.bins / 4;
  const Buffer packed = context.allocate(packs ? cells * plan.stride() * sizeof(ushort4) : 0);
  blending.packed = static_cast<ushort4*>(packed.data());
  if (packs) {
    const unsigned parts = divide_up(plan.stride(), 16 * threads);
    launch_early(context, "clahe", pack_tables, cells * parts, threads, blending, parts);
  }
  cl::with_type(plan, [&](auto value) {
    using T = decltype(value);
    const auto kernel = is_small ? blend_cells<T, SharedTables>
                        : packs  ? blend_cells<T, PackedTables>
                                 : blend_cells<T, FourTables>;
    launch_early(context, "clahe", kernel, cells * blending.parts, threads, blending);
  });
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void clahe_stages::Cuda::apply(Context& context, const Job& job, const Entry* tables,
                               const MutableImageView& out) {
  const DeviceGuard guard(context);
  gpu::launch_blending(context, job, tables, out);
}

}  // namespace vergence
