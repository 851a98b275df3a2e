// Stereo matching on the CPU. It is compiled for each instruction set for the sake of the distances.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "features/stereo_match_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <numeric>

#include "core/workers.h"
#include "features/stereo_match_math.h"

HWY_BEFORE_NAMESPACE();
namespace vergence::features::matching::HWY_NAMESPACE {

void search_along_row(const StereoSearch& search, int side, const Spot& own) {
  const Sets& sets = search.sets;
  const float* descriptor = sets.tables[side].row(own.row);
  const StereoSide& others = search.sides[1 - side];
  TwoNearest nearest;
  for (int octave = 0; octave < stereo_octaves; ++octave) {
    if (others.starts[octave * bands] == others.starts[(octave + 1) * bands]) continue;
    const StereoSearch::Window window = search.window(side, own, octave);
    // Listing the admitted rows before measuring them spares a mispredicted branch for each.
    constexpr int listed = 64;
    for (int first = 0; first < window.count; first += listed) {
      int admitted[listed];
      int count = 0;
      for (int i = first; i < std::min(first + listed, window.count); ++i) {
        const Spot& other = others.sorted[window[i]];
        admitted[count] = other.row;
        count += search.admits(side, own, other) ? 1 : 0;
      }
      for (int i = 0; i < count; ++i) {
        nearest.offer(
            {squared_distance<OneThread>(descriptor, sets.tables[1 - side].row(admitted[i]), sets.length),
             admitted[i]});
      }
    }
  }
  search.searches.record(side, own.row, nearest);
}

}  // namespace vergence::features::matching::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace vergence::features::matching {
namespace {

HWY_EXPORT(search_along_row);

constexpr int task_rows = 64;
constexpr int rows_for_a_thread = 256;

void sort_into_buckets(const StereoSearch& search, int side) {
  const StereoSide& own = search.sides[side];
  const int rows = search.sets.rows[side].count();
  std::fill_n(own.starts, buckets + 1, 0);
  for (int row = 0; row < rows; ++row) {
    const Spot spot = own.spot(row);
    if (!spot.is_valid()) search.sets.survey->has_bad_keypoint = 1;
    ++own.starts[search.bucket(spot)];
  }
  // Each bucket fills from its end, which leaves its start behind.
  std::partial_sum(own.starts, own.starts + buckets + 1, own.starts);
  for (int row = 0; row < rows; ++row) {
    const Spot spot = own.spot(row);
    own.sorted[--own.starts[search.bucket(spot)]] = spot;
  }
}

}  // namespace

template <>
void Cpu::find_along_rows(Context& context, const StereoSearch& search) {
  survey_on_cpu(context, search.sets);
  for (const int side : {0, 1}) sort_into_buckets(search, side);
  if (!search.sets.searchable()) return;
  for (int side = 0; side < search.searches.sides(); ++side) {
    const int rows = search.sets.rows[side].count();
    // In sorted order, neighbours look at the same descriptors.
    const auto search_rows = [&](std::int64_t task, void* /*scratch*/) {
      for (std::int64_t i = task * task_rows; i < std::min<std::int64_t>((task + 1) * task_rows, rows); ++i)
        HWY_DYNAMIC_DISPATCH(search_along_row)(search, side, search.sides[side].sorted[i]);
    };
    for_each_task(context, divide_up(rows, task_rows), workers_for(context, rows, rows_for_a_thread), 0,
                  search_rows);
  }
}

}  // namespace vergence::features::matching
#endif
