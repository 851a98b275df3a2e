// Blends tables on the GPU. A block stays within one cell, so it needs only four of them.
#include <algorithm>

#include "core/device_guard.h"
#include "core/multiprocessors.h"
#include "imgproc/clahe_math.h"
#include "imgproc/rectangle_cuda.h"

namespace vergence::gpu {
namespace {

using Floats = Lanes<float>;
using Tables = Corners<const cl::Entry*>;

/// Any tables, read where they are.
struct FourTables {
  static constexpr int threads = 1024;

  VG_INLINE void prepare(int /*bins*/) const {}

  VG_INLINE Corners<Floats> operator()(int bin) const {
    const auto entry = [&](const cl::Entry* table) { return to_float(__ldg(table + bin)); };
    return {entry(tables.upper_left), entry(tables.upper_right), entry(tables.lower_left),
            entry(tables.lower_right)};
  }

  Tables tables;
};

/// Small tables as floats in shared memory, side by side so that one load reads all four.
struct SharedTables {
  static constexpr int threads = 256;
  static constexpr int most_bins = 256;
  /// Eight lanes are served at a time, and each has a copy in banks of its own.
  static constexpr int copies = 8;

  static VG_INLINE float4* entries() {
    __shared__ float4 shared[most_bins * copies];
    return shared;
  }

  VG_INLINE void prepare(int bins) const {
    for (int bin = threadIdx.x; bin < bins; bin += blockDim.x) {
      const Corners<Floats> four = FourTables{tables}(bin);
      VG_UNROLL
      for (int copy = 0; copy < copies; ++copy) {
        entries()[bin * copies + (bin + copy) % copies] = {four.upper_left.raw, four.upper_right.raw,
                                                           four.lower_left.raw, four.lower_right.raw};
      }
    }
    __syncthreads();
  }

  VG_INLINE Corners<Floats> operator()(int bin) const {
    const float4 four = entries()[bin * copies + threadIdx.x % copies];
    return {four.x, four.y, four.z, four.w};
  }

  Tables tables;
};

struct Blending {
  cl::Job job;
  Bounds bounds;
  const cl::Entry* tables;
  MutableImageView out;
  unsigned parts;  ///< Of a cell.
};

template <class T, class Lookup>
__global__ void __launch_bounds__(Lookup::threads, 1024 / Lookup::threads)
    blend_cells(const __grid_constant__ Blending blending) {
  const cl::Job& job = blending.job;
  const cl::Plan& plan = job.plan;
  const unsigned of_batch = blockIdx.x / blending.parts;
  const unsigned line = of_batch / (plan.across.tiles + 1);
  const unsigned image = line / (plan.down.tiles + 1);
  const Cell cell(job, of_batch - line * (plan.across.tiles + 1), line - image * (plan.down.tiles + 1));
  if (cell.xs.size() == 0 || cell.ys.size() == 0) return;

  std::byte* const out = job.address(blending.out, image, cell.xs.begin, cell.ys.begin);
  const Rectangle area{job.address(job.patch, image, cell.xs.begin, cell.ys.begin),
                       job.patch.strides.row,
                       out,
                       blending.out.strides.row,
                       static_cast<std::uint32_t>(cell.xs.size() * sizeof(T)),
                       static_cast<std::uint32_t>(cell.ys.size())};
  const Lookup lookup{cell.tables(plan, blending.tables, image)};
  with_binner<T>(job, image, [&](auto binner) {
    const auto blend_chunk = [&](const Chunk& chunk, const Piece& piece) {
      const float lower = cell.down.weight(static_cast<float>(cell.ys.begin + static_cast<int>(piece.row)));
      const int x = cell.xs.begin + static_cast<int>(piece.offset >> (sizeof(T) / 2));
      Wide<T> results[Elements<T>::size];
      VG_UNROLL
      for (int i = 0; i < Elements<T>::size; ++i) {
        const Lanes<Wide<T>> value = Elements<T>::get(chunk, i);
        results[i] =
            blend<T>(value, lookup(binner.or_last(value).raw), cell.across.weight(to_float(x + i)), lower)
                .raw;
      }
      store_part(Elements<T>::pack(results), out + piece.row * area.anchor_stride + piece.offset, piece.from,
                 piece.to);
    };
    for_each_piece<1>(
        area, blending.bounds, blockIdx.x - of_batch * blending.parts, blending.parts,
        [&] { lookup.prepare(plan.bins); }, blend_chunk);
  });
}

template <class T, class Lookup>
void launch_blending(const Context& context, const cl::Job& job, const cl::Entry* tables,
                     const MutableImageView& out) {
  const cl::Plan& plan = job.plan;
  const Shape& shape = job.patch.shape;
  const std::int64_t cells = shape.batch * (plan.across.tiles + 1) * (plan.down.tiles + 1);
  const std::int64_t cell_chunks =
      std::min<std::int64_t>(plan.tile_area(), shape.width * shape.height) / Elements<T>::size;
  const std::int64_t resident = multiprocessor_count(context) * (1024 / Lookup::threads);
  std::int64_t parts = std::max<std::int64_t>(resident / cells, 1);
  if (const char* e = std::getenv("PER"))
    parts = std::max(parts, cell_chunks / (Lookup::threads * std::atoi(e)));
  else
    parts = std::max(parts, cell_chunks / (Lookup::threads * 8));
  parts =
      std::clamp<std::int64_t>(parts, 1, std::max<std::int64_t>(divide_up(cell_chunks, Lookup::threads), 1));
  blend_cells<T, Lookup><<<cells * parts, Lookup::threads, 0, context.stream()>>>(
      {job, Bounds(job.patch), tables, out, static_cast<unsigned>(parts)});
  check_launch("clahe");
}

}  // namespace
}  // namespace vergence::gpu

namespace vergence {

template <>
void clahe_stages::Cuda::apply(const Context& context, const Job& job, const Entry* tables,
                               const MutableImageView& out) {
  using namespace gpu;
  const DeviceGuard guard(context);
  with_type(job.plan, [&](auto value) {
    using T = decltype(value);
    if (job.plan.bins <= SharedTables::most_bins)
      return launch_blending<T, SharedTables>(context, job, tables, out);
    launch_blending<T, FourTables>(context, job, tables, out);
  });
}

}  // namespace vergence
