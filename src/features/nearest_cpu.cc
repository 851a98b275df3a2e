// The two nearest rows on the CPU. Every pair is scored in 16-bit integers, a block of columns at a time, and
// then the pairs that nearest_bound.h cannot rule out are measured.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "features/nearest_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <bit>
#include <cstring>
#include <vector>

#include "core/float_lanes.h"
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
constexpr int most_task_rows = 32;
/// The norm that each row is scaled to, so that neither a value nor a sum overflows.
constexpr float whole_norm = 32000;
constexpr int block_columns = 512;
/// The rows of a block of scores fall in different cache sets.
constexpr int score_stride = block_columns + 16;
/// Packing a row costs about as much as scoring this many pairs without it.
constexpr int pairs_for_a_packed_row = 12;
constexpr std::int64_t values_for_a_thread = 1 << 20;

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
  const float* centre;  ///< Null where each row is its own.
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

/// Writes the scores of a tile of rows against a panel of columns.
VG_INLINE void score_tile(const Packed& rows, int first_row, const Packed& columns, int first_column,
                          float slack, float* scores) {
  const SumTag sums;
  const FloatTag floats;
  hn::Vec<SumTag> even[tile_rows * panel_vectors];
  hn::Vec<SumTag> odd[tile_rows * panel_vectors];
  VG_UNROLL
  for (int i = 0; i < tile_rows * panel_vectors; ++i) even[i] = odd[i] = hn::Zero(sums);
  const std::int16_t* tile = rows.values(first_row);
  const std::int16_t* panel = columns.values(first_column);
  int at = 0;
#pragma GCC unroll 4
  do {
    VG_UNROLL
    for (int i = 0; i < tile_rows * panel_vectors; ++i) {
      even[i] = hn::ReorderWidenMulAccumulate(
          sums, in_every_lane(tile + at + i / panel_vectors * group),
          hn::Load(ShortTag(), panel + at + i % panel_vectors * lanes * group), even[i], odd[i]);
    }
    at += panel_rows * group;
  } while (at < rows.groups * panel_rows * group);

  // Weights are `whole_norm` steps, so the slack is a constant in the units of the product.
  const auto spare = hn::Set(floats, slack * whole_norm * whole_norm);
  VG_UNROLL
  for (int i = 0; i < tile_rows * panel_vectors; ++i) {
    const int row = i / panel_vectors;
    const int column = i % panel_vectors * lanes;
    const auto product = hn::Add(hn::ConvertTo(floats, hn::RearrangeToOddPlusEven(even[i], odd[i])), spare);
    const auto score = hn::MulAdd(hn::Mul(product, hn::Load(floats, columns.steps + first_column + column)),
                                  hn::Set(floats, rows.steps[first_row + row]),
                                  hn::Load(floats, columns.biases + first_column + column));
    hn::Store(score, floats, scores + row * score_stride + column);
  }
}

/// The score of `b` when the centre is `a`, which needs no packing. The last term covers underflow.
VG_INLINE float score_pair(const Scoring& scoring, const float* a, const float* b) {
  const FloatTag floats;
  const auto scale = hn::Set(floats, scoring.scale);
  const int length = scoring.sets.length;
  hn::Vec<FloatTag> sums[2] = {hn::Zero(floats), hn::Zero(floats)};
  int i = 0;
  while (i + 2 * lanes <= length) {
    for (auto& sum : sums) {
      const auto difference =
          hn::MulSub(hn::LoadU(floats, b + i), scale, hn::Mul(hn::LoadU(floats, a + i), scale));
      sum = hn::MulAdd(difference, difference, sum);
      i += lanes;
    }
  }
  float norm = hn::GetLane(hn::SumOfLanes(floats, hn::Add(sums[0], sums[1])));
  for (; i < length; ++i) {
    const float difference = b[i] * scoring.scale - a[i] * scoring.scale;
    norm += difference * difference;
  }
  return scoring.bound.bias(norm) + 0x1p-100F;
}

/// One row's way through the blocks of columns.
struct RowSearch {
  /// `scores` are padded to whole vectors.
  void take_block(const Scoring& scoring, const Plane<const float>& others, const float* scores,
                  int first_column, int columns) {
    const FloatTag floats;
    auto greatest = hn::Load(floats, scores);
    for (int i = lanes; i < columns; i += lanes) greatest = hn::Max(greatest, hn::Load(floats, scores + i));
    const auto peak = hn::MaxOfLanes(floats, greatest);
    if (hn::GetLane(peak) < least) return;

    const auto measure_between = [&](float low, float high) VG_LAMBDA {
      for (int i = 0; i < columns; i += lanes) {
        unsigned in_reach =
            vergence::VG_BACKEND::set_lanes({hn::Ge(hn::Load(floats, scores + i), hn::Set(floats, low))});
        for (; in_reach != 0; in_reach &= in_reach - 1) {
          const int at = i + std::countr_zero(in_reach);
          const int index = first_column + at;
          if (scores[at] < least || scores[at] >= high) continue;
          if (nearest.settled_before(index)) return;
          nearest.offer({squared_distance<OneThread>(values, others.row(index), others.width), index});
          least = scoring.bound.least_score(from_centre, nearest.second.squared, scoring.scale);
        }
      }
    };
    // The likeliest columns, down to the second best of the lanes' best, rule most of the others out.
    const float runner_up = hn::GetLane(
        hn::MaxOfLanes(floats, hn::IfThenElse(hn::Lt(greatest, peak), greatest, hn::Set(floats, least))));
    const float likely = std::max(runner_up, least);
    measure_between(likely, std::numeric_limits<float>::infinity());
    if (least < likely) measure_between(least, likely);
  }

  const float* values = nullptr;
  double from_centre = 0;
  float least = padding_bias / 2;
  TwoNearest nearest{};
};

/// `score_block(begin, end, first_column, columns, scores)` scores some rows, from a multiple of `tile_rows`.
template <class ScoreBlock>
void search_side(Context& context, const Scoring& scoring, const Searches& searches, int side,
                 const ScoreBlock& score_block) {
  const Sets& sets = scoring.sets;
  const int rows = sets.rows[side].count();
  const int columns = sets.rows[1 - side].count();
  const int workers =
      workers_for(context, std::int64_t{rows} * columns, 1 + values_for_a_thread / sets.length);
  const int task_rows = std::min(round_up(divide_up(rows, workers), tile_rows), most_task_rows);
  const auto search_rows = [&](std::int64_t task, void* scratch) HWY_ATTR {
    auto* scores = static_cast<float*>(scratch);
    const int begin = static_cast<int>(task) * task_rows;
    const int count = std::min(task_rows, rows - begin);
    std::array<RowSearch, most_task_rows> of_row;
    for (int i = 0; i < count; ++i) {
      of_row[i].values = sets.tables[side].row(begin + i);
      if (scoring.centre != nullptr)
        of_row[i].from_centre = squared_distance<OneThread>(of_row[i].values, scoring.centre, sets.length);
    }
    for (int first = 0; first < columns; first += block_columns) {
      if (first > 0) stop_if_asked(context);
      const int in_block = std::min(block_columns, columns - first);
      score_block(begin, begin + count, first, in_block, scores);
      for (int i = 0; i < count; ++i)
        of_row[i].take_block(scoring, sets.tables[1 - side], scores + i * score_stride, first, in_block);
    }
    for (int i = 0; i < count; ++i) searches.record(side, begin + i, of_row[i].nearest);
  };
  for_each_task(context, divide_up(rows, task_rows), workers, task_rows * score_stride * sizeof(float),
                search_rows);
}

void search_packed(Context& context, Scoring scoring, const Searches& searches) {
  const Sets& sets = scoring.sets;
  std::vector<float> centre(sets.length);
  for (int i = 0; i < sets.length; ++i) centre[i] = centre_of(sets.tables[1], sets.rows[1].count(), i);
  scoring.centre = centre.data();
  const std::array packed{pack(context, scoring, 0), pack(context, scoring, 1)};
  const float slack = scoring.bound.slack();
  for (int side = 0; side < searches.sides(); ++side) {
    const auto score_block = [&](int begin, int end, int first_column, int columns, float* scores) HWY_ATTR {
      for (int column = 0; column < columns; column += panel_rows) {
        for (int row = begin; row < end; row += tile_rows) {
          score_tile(packed[side], row, packed[1 - side], first_column + column, slack,
                     scores + (row - begin) * score_stride + column);
        }
      }
    };
    search_side(context, scoring, searches, side, score_block);
  }
}

void search_unpacked(Context& context, const Scoring& scoring, const Searches& searches) {
  const auto& tables = scoring.sets.tables;
  for (int side = 0; side < searches.sides(); ++side) {
    const auto score_block = [&](int begin, int end, int first_column, int columns, float* scores) HWY_ATTR {
      for (int row = begin; row < end; ++row, scores += score_stride) {
        hn::Store(hn::Set(FloatTag(), padding_bias), FloatTag(), scores + round_up(columns, lanes) - lanes);
        for (int i = 0; i < columns; ++i)
          scores[i] = score_pair(scoring, tables[side].row(row), tables[1 - side].row(first_column + i));
      }
    };
    search_side(context, scoring, searches, side, score_block);
  }
}

bool repays_packing(const Sets& sets) {
  const std::int64_t rows = sets.rows[0].count();
  const std::int64_t columns = sets.rows[1].count();
  return rows * columns > pairs_for_a_packed_row * (rows + columns);
}

}  // namespace

std::int64_t packed_bytes(const Sets& sets) {
  if (!repays_packing(sets)) return 0;
  return Packed::bytes(sets.rows[0].count(), sets.length) + Packed::bytes(sets.rows[1].count(), sets.length);
}

void search_sets(Context& context, const Sets& sets, const Searches& searches) {
  // Rounding moves each value by half a step, and the division before it by a little more.
  const float rounding = 0.51F * std::sqrt(static_cast<float>(sets.length)) / whole_norm;
  const Scoring scoring{sets, nullptr, scale_for(sets.survey->peak_bits), {sets.length, rounding}};
  if (repays_packing(sets)) {
    search_packed(context, scoring, searches);
  } else {
    search_unpacked(context, scoring, searches);
  }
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
void Cpu::find_nearest(Context& context, const Sets& sets, const Searches& searches) {
  survey_on_cpu(context, sets);
  if (sets.searchable()) HWY_DYNAMIC_DISPATCH(search_sets)(context, sets, searches);
}

}  // namespace vergence::features::matching
#endif
