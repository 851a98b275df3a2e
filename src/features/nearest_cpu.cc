// The two nearest rows on the CPU. Every pair is scored in 16-bit integers, and a pair is measured as soon as
// nearest_bound.h cannot rule it out.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "features/nearest_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>
#include <cstring>

#include "core/workers.h"
#include "features/match_stages.h"
#include "features/nearest_bound.h"

HWY_BEFORE_NAMESPACE();
namespace vergence::features::matching::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::ScalableTag<float>;
using SumTag = hn::ScalableTag<std::int32_t>;
using ShortTag = hn::ScalableTag<std::int16_t>;

constexpr int lanes = static_cast<int>(hn::MaxLanes(SumTag()));
/// How many of a row's values a lane multiplies at once: two, or one without vectors.
constexpr int group = static_cast<int>(hn::MaxLanes(ShortTag())) / lanes;
/// A panel interleaves the groups of its rows. A tile of rows times a panel fills half the registers.
constexpr int tile_rows = 4;
constexpr int panel_vectors = lanes == 1 ? tile_rows : 2;
constexpr int panel_rows = panel_vectors * lanes;
constexpr int most_task_rows = 64;
/// The norm that each row is scaled to, so that neither a value nor a sum overflows.
constexpr float whole_norm = 32000;
/// With fewer rows on a side, packing costs more than measuring every pair.
constexpr int fewest_rows_to_pack = 12;
constexpr std::int64_t values_for_a_thread = 1 << 20;
constexpr int columns_between_stops = 1 << 14;

/// One side in integers, padded to whole panels.
struct Packed {
  static std::int64_t bytes(int rows, int length) {
    return round_up<std::int64_t>(rows, panel_rows) *
           (round_up(length, 2) * sizeof(std::int16_t) + 2 * sizeof(float));
  }

  Packed(Context& context, int rows, int length)
      : memory(context.allocate(bytes(rows, length))),
        groups(divide_up(length, group)),
        steps(static_cast<float*>(memory.data())),
        biases(steps + round_up(rows, panel_rows)),
        panels(reinterpret_cast<std::int16_t*>(biases + round_up(rows, panel_rows))) {}

  /// The row's first group. The next is `panel_rows` groups on.
  std::int16_t* values(int row) const {
    return panels + (std::int64_t{row / panel_rows} * panel_rows * groups + row % panel_rows) * group;
  }

  Buffer memory;
  int groups;
  float* steps;  ///< What 1 stands for in a row: its weight over `whole_norm`.
  float* biases;
  std::int16_t* panels;
};

struct Scoring {
  const Sets& sets;
  const float* centre;
  float scale;
  ScoreBound bound;
};

int padded_length(const Sets& sets) { return round_up(sets.length, 2 * lanes); }

/// `moved` and `rounded` have room for `padded_length` values.
void pack_row(const Scoring& scoring, const float* values, float* moved, std::int16_t* rounded,
              const Packed& packed, int row) {
  const FloatTag floats;
  const int length = scoring.sets.length;
  const int padded = padded_length(scoring.sets);
  const float scale = scoring.scale;
  for (int i = 0; i < length; ++i) moved[i] = values[i] * scale - scoring.centre[i] * scale;
  std::fill(moved + length, moved + padded, 0.0F);
  auto squares = hn::Zero(floats);
  for (int i = 0; i < padded; i += lanes) {
    const auto some = hn::LoadU(floats, moved + i);
    squares = hn::MulAdd(some, some, squares);
  }
  const float norm = hn::GetLane(hn::SumOfLanes(floats, squares));
  packed.steps[row] = scoring.bound.weight(norm, 0) / whole_norm;
  packed.biases[row] = scoring.bound.bias(norm);
  const auto gain = hn::Set(floats, 1 / packed.steps[row]);
  const hn::Rebind<std::int16_t, SumTag> narrow;
  for (int i = 0; i < padded; i += lanes) {
    hn::StoreU(hn::DemoteTo(narrow, hn::NearestInt(hn::Mul(hn::LoadU(floats, moved + i), gain))), narrow,
               rounded + i);
  }
  std::int16_t* destination = packed.values(row);
  for (int i = 0, groups = packed.groups; i < groups; ++i)
    std::memcpy(destination + i * panel_rows * group, rounded + i * group, group * sizeof(std::int16_t));
}

Packed pack(Context& context, const Scoring& scoring, int side) {
  const Sets& sets = scoring.sets;
  const int rows = sets.rows[side].count();
  const int padded = padded_length(sets);
  Packed packed(context, rows, sets.length);
  const auto pack_rows = [&](std::int64_t task, void* scratch) HWY_ATTR {
    auto* moved = static_cast<float*>(scratch);
    const int begin = static_cast<int>(task) * most_task_rows;
    for (int row = begin; row < std::min(begin + most_task_rows, round_up(rows, panel_rows)); ++row) {
      pack_row(scoring, row < rows ? sets.tables[side].row(row) : scoring.centre, moved,
               reinterpret_cast<std::int16_t*>(moved + padded), packed, row);
      if (row >= rows) packed.biases[row] = padding_bias;
    }
  };
  for_each_task(context, divide_up(rows, most_task_rows),
                workers_for(context, std::int64_t{rows} * padded, values_for_a_thread / 16),
                padded * (sizeof(float) + sizeof(std::int16_t)), pack_rows);
  return packed;
}

VG_INLINE hn::Vec<ShortTag> in_every_lane(const std::int16_t* values) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(ShortTag(), *values);
#else
  std::int32_t both = 0;
  std::memcpy(&both, values, sizeof(both));
  return hn::BitCast(ShortTag(), hn::Set(SumTag(), both));
#endif
}

/// The search for up to `most_task_rows` rows, from a multiple of `tile_rows`.
class RowsSearch {
 public:
  RowsSearch(const Scoring& scoring, int side, int begin, int end)
      : scoring_(scoring),
        own_(scoring.sets.tables[side]),
        others_(scoring.sets.tables[1 - side]),
        begin_(begin),
        end_(end),
        slack_(static_cast<std::int32_t>(std::ceil(scoring.bound.slack() * whole_norm * whole_norm))) {
    least_.fill(std::numeric_limits<float>::infinity());
    for (int i = 0; i < end - begin; ++i) {
      from_centre_[i] = squared_distance<OneThread>(own_.row(begin + i), scoring.centre, own_.width);
      update_least(i, 0);
    }
  }

  void search_panel(const Packed& rows, const Packed& columns, int first_column) {
    for (int row = begin_; row < end_; row += tile_rows) search_tile(rows, row, columns, first_column);
  }

  const TwoNearest& nearest(int row) const { return nearest_[row - begin_]; }

 private:
  VG_INLINE void search_tile(const Packed& rows, int first_row, const Packed& columns, int first_column) {
    const SumTag sums;
    const FloatTag floats;
    hn::Vec<SumTag> even[tile_rows * panel_vectors];
    hn::Vec<SumTag> odd[tile_rows * panel_vectors];
    VG_UNROLL
    for (int i = 0; i < tile_rows * panel_vectors; ++i) {
      even[i] = hn::Zero(sums);
      odd[i] = hn::Zero(sums);
    }
    const std::int16_t* tile = rows.values(first_row);
    const std::int16_t* panel = columns.values(first_column);
    for (int at = 0, end = rows.groups * panel_rows * group; at < end; at += panel_rows * group) {
      VG_UNROLL
      for (int i = 0; i < tile_rows * panel_vectors; ++i) {
        even[i] = hn::ReorderWidenMulAccumulate(
            sums, in_every_lane(tile + at + i / panel_vectors * group),
            hn::Load(ShortTag(), panel + at + i % panel_vectors * lanes * group), even[i], odd[i]);
      }
    }

    HWY_ALIGN float scores[tile_rows * panel_rows];
    auto surplus = hn::Set(floats, -1);
    VG_UNROLL
    for (int i = 0; i < tile_rows * panel_vectors; ++i) {
      const int row = first_row + i / panel_vectors;
      const int column = first_column + i % panel_vectors * lanes;
      // Weights are `whole_norm` steps, so the slack is a constant in the units of the product.
      const auto product =
          hn::ConvertTo(floats, hn::Add(hn::RearrangeToOddPlusEven(even[i], odd[i]), hn::Set(sums, slack_)));
      const auto score =
          hn::MulAdd(hn::Mul(product, hn::Load(floats, columns.steps + column)),
                     hn::Set(floats, rows.steps[row]), hn::Load(floats, columns.biases + column));
      hn::Store(score, floats, scores + i * lanes);
      surplus = hn::Max(surplus, hn::Sub(score, hn::Set(floats, least_[row - begin_])));
    }
    if (HWY_UNLIKELY(!hn::AllTrue(floats, hn::Lt(surplus, hn::Zero(floats)))))
      measure_candidates(scores, first_row - begin_, first_column);
  }

  HWY_NOINLINE void measure_candidates(const float* scores, int first, int first_column) {
    const FloatTag floats;
    for (int i = first; i < first + tile_rows; ++i) {
      for (int column = first_column; column < first_column + panel_rows; column += lanes, scores += lanes) {
        std::uint64_t in_reach = 0;
        hn::StoreMaskBits(floats, hn::Ge(hn::Load(floats, scores), hn::Set(floats, least_[i])),
                          reinterpret_cast<std::uint8_t*>(&in_reach));
        for (; in_reach != 0; in_reach &= in_reach - 1) {
          const int lane = std::countr_zero(in_reach);
          if (scores[lane] < least_[i]) continue;
          const int index = column + lane;
          nearest_[i].offer(
              {squared_distance<OneThread>(own_.row(begin_ + i), others_.row(index), own_.width), index});
          update_least(i, index + 1);
        }
      }
    }
  }

  VG_INLINE void update_least(int i, int next_column) {
    least_[i] = nearest_[i].settled_before(next_column)
                    ? std::numeric_limits<float>::infinity()
                    : scoring_.bound.least_score(from_centre_[i], nearest_[i].second.squared, scoring_.scale);
  }

  const Scoring& scoring_;
  Plane<const float> own_;
  Plane<const float> others_;
  int begin_;
  int end_;
  std::int32_t slack_;
  std::array<float, most_task_rows> least_{};
  std::array<double, most_task_rows> from_centre_{};
  std::array<TwoNearest, most_task_rows> nearest_{};
};

void search_packed(Context& context, const Scoring& scoring, const std::array<Packed, 2>& packed,
                   const Searches& searches, int side) {
  const int rows = scoring.sets.rows[side].count();
  const int columns = scoring.sets.rows[1 - side].count();
  const int workers =
      workers_for(context, std::int64_t{rows} * columns, 1 + values_for_a_thread / scoring.sets.length);
  const int task_rows = std::min(round_up(divide_up(rows, 4 * workers), tile_rows), most_task_rows);
  for_each_task(context, divide_up(rows, task_rows), workers, 0, [&](std::int64_t task, void*) HWY_ATTR {
    const int begin = static_cast<int>(task) * task_rows;
    const int end = std::min(begin + task_rows, rows);
    RowsSearch search(scoring, side, begin, end);
    for (int column = 0; column < columns; column += panel_rows) {
      if (column > 0 && column % columns_between_stops == 0) stop_if_asked(context);
      search.search_panel(packed[side], packed[1 - side], column);
    }
    for (int row = begin; row < end; ++row) searches.record(side, row, search.nearest(row));
  });
}

void measure_every_pair(Context& context, const Sets& sets, const Searches& searches, int side) {
  const int columns = sets.rows[1 - side].count();
  const auto measure_rows = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      TwoNearest nearest;
      for (int column = 0; column < columns; ++column) {
        nearest.offer({squared_distance<OneThread>(sets.tables[side].row(row),
                                                   sets.tables[1 - side].row(column), sets.length),
                       column});
      }
      searches.record(side, row, nearest);
    }
  };
  parallel_for(context, sets.rows[side].count(), measure_rows,
               1 + values_for_a_thread / 8 / columns / sets.length);
}

}  // namespace

std::int64_t packed_bytes(const Sets& sets) {
  return Packed::bytes(sets.rows[0].count(), sets.length) + Packed::bytes(sets.rows[1].count(), sets.length);
}

void search_sets(Context& context, const Sets& sets, const float* centre, const Searches& searches) {
  if (std::min(sets.rows[0].count(), sets.rows[1].count()) < fewest_rows_to_pack) {
    for (int side = 0; side < searches.sides(); ++side) measure_every_pair(context, sets, searches, side);
    return;
  }
  // Rounding moves each value by half a step, and the division before it by a little more.
  const float rounding = 0.51F * std::sqrt(static_cast<float>(sets.length)) / whole_norm;
  const Scoring scoring{sets, centre, scale_for(sets.survey->peak_bits), {sets.length, rounding}};
  const std::array packed{pack(context, scoring, 0), pack(context, scoring, 1)};
  for (int side = 0; side < searches.sides(); ++side) search_packed(context, scoring, packed, searches, side);
}

}  // namespace vergence::features::matching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vergence::features::matching {

HWY_EXPORT(packed_bytes);
HWY_EXPORT(search_sets);

template <>
std::int64_t Cpu::scratch_bytes(const Context& /*context*/, const Sets& sets, int /*sides*/) {
  return HWY_DYNAMIC_DISPATCH(packed_bytes)(sets);
}

template <>
void Cpu::find_nearest(Context& context, const Sets& sets, const float* centre, const Searches& searches) {
  if (sets.searchable()) HWY_DYNAMIC_DISPATCH(search_sets)(context, sets, centre, searches);
}

}  // namespace vergence::features::matching
#endif
