// The two nearest rows on the GPU. Tensor cores score every pair in half precision, and each thread keeps the
// best two scores of the columns that it sees, its slot. A warp then measures what nearest_bound.h cannot
// rule out for a row: a slot's best column, or all its columns if its second score is in reach too.
#include <cuda_fp16.h>

#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "features/nearest_bound.h"
#include "features/nearest_cuda.h"

namespace vergence::features::matching {
namespace {

/// A tile is 8 rows by a chunk of 32 values. Four lanes share a row, and each holds 8 values in a uint4.
constexpr int tile_rows = 8;
constexpr int quad = 4;
constexpr int chunk_values = 32;
constexpr int lane_values = chunk_values / quad;
/// A warp scores a square of this side in each step.
constexpr int step_rows = 32;
constexpr int step_tiles = step_rows / tile_rows;
/// A score's low bits say where in its slot the column is.
constexpr int place_mask = 63;
constexpr int longest_stretch = (place_mask + 1) * quad;
static_assert(place_mask * 0x1p-23F < score_loss / 2);
/// Rows are searched in batches, so that memory stays linear.
constexpr std::int64_t slot_bytes_of_batch = std::int64_t{32} << 20;
/// Rounding to half precision moves a typical row by a little less than this share of its norm.
constexpr float half_rounding = 0x1p-12F;

/// Both sides in half precision, padded to whole steps.
struct Packed {
  std::array<uint4*, 2> tiles;
  std::array<float2*, 2> terms;  ///< Each row's weight and bias.
  int chunks;
  ScoreBound bound;

  VG_INLINE uint4* fragments(int side, int row) const {
    return tiles[side] + static_cast<std::int64_t>(row / tile_rows) * chunks * warp_size + lane();
  }
};

/// Some rows of one side. The other side's rows, the columns, are cut into stretches of four slots each.
struct Batch {
  int side;
  int first_row;
  int rows;
  int stretch;
  int stretches;
  float2* slots;

  VG_INLINE float2* slots_of(int row) const {
    return slots + static_cast<std::int64_t>(row - first_row) * stretches * quad;
  }
  VG_INLINE int column(int slot, int place) const {
    return slot / quad * stretch + place / 2 * tile_rows + slot % quad * 2 + place % 2;
  }
  VG_INLINE int column_of_score(int slot, float score) const {
    return column(slot, __float_as_int(score) & place_mask);
  }
};

VG_INLINE float sum_in_quad(float value) {
  value += __shfl_xor_sync(whole_warp, value, 1);
  return value + __shfl_xor_sync(whole_warp, value, 2);
}

/// A warp packs 8 rows. The first `first_tiles` warps have side 0.
__global__ __launch_bounds__(search_threads) void pack_rows(const __grid_constant__ Sets sets,
                                                            const __grid_constant__ Packed packed,
                                                            const float* centre, int first_tiles) {
  await_earlier_work();
  admit_next_kernel();
  const int tile = blockIdx.x * search_warps + warp_in_block();
  const int side = tile < first_tiles ? 0 : 1;
  const int row = (tile - side * first_tiles) * tile_rows + lane() / quad;
  const int rows = sets.rows[side].count();
  if (!sets.searchable() || row >= round_up(rows, step_rows)) return;
  const float scale = scale_for(sets.survey->peak_bits);
  const float* values = sets.tables[side].row(::min(row, rows - 1));
  float norm = 0;
  float residual = 0;
  for (int chunk = 0; chunk < packed.chunks; ++chunk) {
    std::uint32_t words[lane_values / 2] = {};
    VG_UNROLL
    for (int i = 0; i < lane_values; ++i) {
      // Any order of the values serves, if both sides have it. This one reads neighbours together.
      const int column = chunk * chunk_values + i * quad + lane() % quad;
      const int within = ::min(column, sets.length - 1);
      const float moved = values[within] * scale - centre[within] * scale;
      const float value = row < rows && column == within ? moved : 0.0F;
      // Without subnormals, a product's exponent is true, and so is the bound on its truncation.
      const __half rounded = __float2half_rn(fabsf(value) < 0x1p-14F ? 0.0F : value);
      const float error = value - __half2float(rounded);
      norm = fmaf(value, value, norm);
      residual = fmaf(error, error, residual);
      words[i / 2] |= static_cast<std::uint32_t>(__half_as_ushort(rounded)) << (i % 2 * 16);
    }
    packed.fragments(side, row)[chunk * warp_size] = {words[0], words[1], words[2], words[3]};
  }
  norm = sum_in_quad(norm);
  residual = sum_in_quad(residual);
  if (lane() % quad != 0) return;
  packed.terms[side][row] = {packed.bound.weight(norm, residual),
                             row < rows ? packed.bound.bias(norm) : padding_bias};
}

/// Adds the product of 16 rows and 8 columns over 16 values. `upper` and `lower` are 8 rows apart.
VG_INLINE void multiply_add(float (&sums)[4], uint2 upper, uint2 lower, uint2 columns) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(columns.x), "r"(columns.y));
#else
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(columns.x), "r"(columns.y));
#endif
}

/// A lane's share of a chunk of a step's rows or columns.
struct Fragments {
  uint4 tiles[step_tiles];

  static VG_INLINE Fragments load(const uint4* first, int chunk, int chunks) {
    Fragments loaded;
    VG_UNROLL
    for (int tile = 0; tile < step_tiles; ++tile)
      loaded.tiles[tile] = first[(tile * chunks + chunk) * warp_size];
    return loaded;
  }
  VG_INLINE uint2 part(int tile, int half) const {
    return half == 0 ? uint2{tiles[tile].x, tiles[tile].y} : uint2{tiles[tile].z, tiles[tile].w};
  }
};

/// A lane's share of a step: its row of each tile of rows, by its two columns of each tile of columns.
struct Scores {
  float sums[step_tiles / 2][step_tiles][4];

  VG_INLINE float& at(int row_tile, int place) {
    return sums[row_tile / 2][place / 2][row_tile % 2 * 2 + place % 2];
  }
  VG_INLINE void add_product(const Fragments& rows, const Fragments& columns) {
    VG_UNROLL
    for (int half = 0; half < 2; ++half) {
      VG_UNROLL
      for (int tile = 0; tile < step_tiles; ++tile) {
        VG_UNROLL
        for (int pair = 0; pair < step_tiles / 2; ++pair) {
          multiply_add(sums[pair][tile], rows.part(2 * pair, half), rows.part(2 * pair + 1, half),
                       columns.part(tile, half));
        }
      }
    }
  }
};

/// A warp takes 32 rows through a stretch, and a block's warps share the stretch through the cache. The rows
/// stay in registers if their number of chunks is given as `Held`.
template <int Held>
__global__ __launch_bounds__(search_threads) void score_pairs(const __grid_constant__ Sets sets,
                                                              const __grid_constant__ Packed packed,
                                                              const __grid_constant__ Batch batch) {
  await_earlier_work();
  admit_next_kernel();
  const int other = 1 - batch.side;
  const int stretch = blockIdx.x % batch.stretches;
  const int first_row =
      batch.first_row + (blockIdx.x / batch.stretches * search_warps + warp_in_block()) * step_rows;
  const int begin = stretch * batch.stretch;
  const int end = ::min(begin + batch.stretch, sets.rows[other].count());
  const int end_row = ::min(batch.first_row + batch.rows, sets.rows[batch.side].count());
  if (!sets.searchable() || first_row >= end_row || begin >= end) return;

  const int chunks = Held > 0 ? Held : packed.chunks;
  const uint4* rows = packed.fragments(batch.side, first_row);
  [[maybe_unused]] Fragments held[Held > 0 ? Held : 1];
  if constexpr (Held > 0) {
    VG_UNROLL
    for (int chunk = 0; chunk < Held; ++chunk) held[chunk] = Fragments::load(rows, chunk, Held);
  }
  const int own_row = first_row + lane() / quad;
  float slack[step_tiles];
  float2 best[step_tiles];
  VG_UNROLL
  for (int tile = 0; tile < step_tiles; ++tile) {
    slack[tile] = packed.bound.slack() * packed.terms[batch.side][own_row + tile * tile_rows].x;
    best[tile] = {padding_bias, padding_bias};
  }

  const uint4* columns = packed.fragments(other, begin);
  const float4* terms = reinterpret_cast<const float4*>(packed.terms[other] + begin) + lane() % quad;
  constexpr int step_places = step_rows / quad;
  for (int first_place = 0; first_place * quad < end - begin; first_place += step_places) {
    Scores scores;
    VG_UNROLL
    for (int tile = 0; tile < step_tiles; ++tile) {
      const float4 two = terms[tile * quad];
      VG_UNROLL
      for (int row_tile = 0; row_tile < step_tiles; ++row_tile) {
        scores.at(row_tile, 2 * tile) = fmaf(slack[row_tile], two.x, two.y);
        scores.at(row_tile, 2 * tile + 1) = fmaf(slack[row_tile], two.z, two.w);
      }
    }
    if constexpr (Held > 0) {
      VG_UNROLL
      for (int chunk = 0; chunk < Held; ++chunk)
        scores.add_product(held[chunk], Fragments::load(columns, chunk, Held));
    } else {
      for (int chunk = 0; chunk < chunks; ++chunk)
        scores.add_product(Fragments::load(rows, chunk, chunks), Fragments::load(columns, chunk, chunks));
    }
    VG_UNROLL
    for (int place = 0; place < step_places; ++place) {
      VG_UNROLL
      for (int tile = 0; tile < step_tiles; ++tile) {
        const float score =
            __int_as_float((__float_as_int(scores.at(tile, place)) & ~place_mask) | (first_place + place));
        best[tile] = {fmaxf(best[tile].x, score), fmaxf(best[tile].y, fminf(best[tile].x, score))};
      }
    }
    columns += step_tiles * chunks * warp_size;
    terms += step_tiles * quad;
  }
  VG_UNROLL
  for (int tile = 0; tile < step_tiles; ++tile)
    batch.slots_of(own_row + tile * tile_rows)[stretch * quad + lane() % quad] = best[tile];
}

/// The column with the best score in this lane's team, or -1. A lane has every 32nd slot from `own_slot`.
VG_INLINE int likeliest_column(const Batch& batch, const float2* slots, int own_slot, int slot_count) {
  float best = padding_bias / 2;
  int best_slot = -1;
#pragma unroll 4
  for (int slot = own_slot; slot < slot_count; slot += warp_size) {
    const float score = slots[slot].x;
    if (score > best) {
      best = score;
      best_slot = slot;
    }
  }
  const bool leads = -best == least_across<Team::size>(-best) && best_slot >= 0;
  const auto column = static_cast<std::uint32_t>(leads ? batch.column_of_score(best_slot, best) : -1);
  return static_cast<int>(least_across<Team::size>(column));
}

/// A warp for each row.
__global__ __launch_bounds__(search_threads) void measure_candidates(
    const __grid_constant__ Sets sets, const __grid_constant__ Batch batch,
    const __grid_constant__ Searches searches, const float* centre, ScoreBound bound) {
  await_earlier_work();
  admit_next_kernel();
  const int row = batch.first_row + blockIdx.x * search_warps + warp_in_block();
  if (!sets.searchable() || row >= sets.rows[batch.side].count()) return;
  const int columns = sets.rows[1 - batch.side].count();
  const int slot_count = divide_up(columns, batch.stretch) * quad;
  const float2* slots = batch.slots_of(row);
  // Each team has a slot of every stretch, so that four columns are measured even if there is one stretch.
  const int own_slot = Team::member() * Team::in_warp + Team::number();

  WarpSearch search(sets, batch.side, row);
  const double from_centre = squared_distance<Team>(sets.tables[batch.side].row(row), centre, sets.length);
  const int measured = likeliest_column(batch, slots, own_slot, slot_count);
  search.measure(measured);
  const float least =
      bound.least_score(from_centre, search.nearest().second.squared, scale_for(sets.survey->peak_bits));

  for (int first_slot = 0; first_slot < slot_count; first_slot += warp_size) {
    const int slot = first_slot + own_slot;
    const float2 best = slot < slot_count ? slots[slot] : float2{padding_bias, padding_bias};
    const int column = batch.column_of_score(slot, best.x);
    search.measure_each(best.x >= least && best.y < least && column != measured ? column : -1);
    unsigned crowded = __ballot_sync(whole_warp, best.y >= least);
    if (crowded == 0) continue;
    for (; crowded != 0; crowded &= crowded - 1) {
      const int whole = __shfl_sync(whole_warp, slot, __ffs(crowded) - 1);
      for (int place = 0; place * quad < batch.stretch && batch.column(whole, place) < columns;
           place += Team::in_warp) {
        const int each = batch.column(whole, place + Team::number());
        search.measure(each < columns ? each : -1);
      }
    }
    if (search.nearest().settled_before(batch.column(first_slot + warp_size, 0))) break;
  }
  const TwoNearest& nearest = search.nearest();
  if (lane() == 0) searches.record(batch.side, row, nearest);
}

/// The sizes of a call's scratch memory: both sides' tiles, their terms, a batch's slots and the centre.
struct Layout {
  Layout(const Context& context, const Sets& sets, int sides)
      : chunks(round_up(divide_up(sets.length, chunk_values), 2)),
        rows{round_up(sets.rows[0].capacity, step_rows), round_up(sets.rows[1].capacity, step_rows)} {
    for (int side = 0; side < sides; ++side) {
      const int columns = sets.rows[1 - side].capacity;
      // Short stretches make more blocks, and fewer slots that hold both of a row's nearest.
      const int stretch = columns > 4096 ? longest_stretch : longest_stretch / 2;
      const int stretches = divide_up(columns, stretch);
      const std::int64_t row_bytes = stretches * quad * std::int64_t{sizeof(float2)};
      const auto most = static_cast<int>(
          std::min<std::int64_t>(slot_bytes_of_batch / row_bytes, rows_for_a_launch(context, sets, side)));
      batches[side] = {side, 0, round_up(most, step_rows), stretch, stretches, nullptr};
      slot_bytes = std::max(slot_bytes, batches[side].rows * row_bytes);
    }
  }

  std::int64_t fragments(int side) const { return std::int64_t{rows[side]} * chunks * quad; }
  std::int64_t bytes() const {
    return (fragments(0) + fragments(1)) * sizeof(uint4) + (rows[0] + rows[1]) * sizeof(float2) + slot_bytes +
           chunks * chunk_values * sizeof(float);
  }

  int chunks;
  std::array<int, 2> rows;
  std::array<Batch, 2> batches{};
  std::int64_t slot_bytes = 0;
};

}  // namespace

template <>
std::int64_t Cuda::scratch_bytes(const Context& context, const Sets& sets, int sides) {
  return sets.has_room_for_pairs() ? Layout(context, sets, sides).bytes() : 0;
}

template <>
void Cuda::find_nearest(Context& context, const Sets& sets, const Searches& searches) {
  if (!sets.has_room_for_pairs()) return survey_on_gpu(context, sets, nullptr);
  const DeviceGuard guard(context);
  const Layout layout(context, sets, searches.sides());
  const Buffer scratch = context.allocate(layout.bytes());
  auto* tiles = static_cast<uint4*>(scratch.data());
  auto* terms = reinterpret_cast<float2*>(tiles + layout.fragments(0) + layout.fragments(1));
  const Packed packed{{tiles, tiles + layout.fragments(0)},
                      {terms, terms + layout.rows[0]},
                      layout.chunks,
                      {sets.length, half_rounding}};
  const int all_rows = layout.rows[0] + layout.rows[1];
  float2* slots = terms + all_rows;
  auto* centre = reinterpret_cast<float*>(slots) + layout.slot_bytes / sizeof(float);
  survey_on_gpu(context, sets, centre);
  launch_early(context, "match: packing descriptors", pack_rows,
               divide_up(all_rows, search_warps * tile_rows), search_threads, sets, packed, centre,
               layout.rows[0] / tile_rows);

  const auto score = layout.chunks == 2   ? score_pairs<2>
                     : layout.chunks == 4 ? score_pairs<4>
                                          : score_pairs<0>;
  for (int side = 0; side < searches.sides(); ++side) {
    Batch batch = layout.batches[side];
    batch.slots = slots;
    for (; batch.first_row < layout.rows[side]; batch.first_row += batch.rows) {
      batch.rows = std::min(batch.rows, layout.rows[side] - batch.first_row);
      launch_early(context, "match: scoring pairs", score,
                   divide_up(batch.rows, search_warps * step_rows) * batch.stretches, search_threads, sets,
                   packed, batch);
      launch_early(context, "match: measuring candidates", measure_candidates, batch.rows / search_warps,
                   search_threads, sets, batch, searches, centre, packed.bound);
    }
  }
}

}  // namespace vergence::features::matching
