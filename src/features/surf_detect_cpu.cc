// Detection on the CPU: a thread takes a tile at a time, and then the candidates are sorted.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "features/surf_detect_cpu.cc"
#include <hwy/foreach_target.h>

#include <array>
#include <atomic>
#include <bit>
#include <span>
#include <vector>

#include "core/workers.h"
#include "features/surf_choice_math.h"
#include "features/surf_tile_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

struct OneThread {
  static constexpr int columns = 128;
  static constexpr int rows = 64;
  static constexpr int strip_rows = 8;

  template <class Body>
  VG_INLINE void for_each_entry(int width, int height, const Body& body) const {
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) body(x, y);
    }
  }

  template <class Body>
  VG_INLINE void for_each_strip(int width, int height, const Body& body) const {
    for (int top = 0; top < height; top += strip_rows) {
      for (int x = 0; x < width; x += Floats::size) body(x, top);
    }
  }

  template <class Body>
  VG_INLINE void for_each_lane(Mask mask, const Body& body) const {
    for (unsigned lanes = set_lanes(mask); lanes != 0; lanes &= lanes - 1) body(std::countr_zero(lanes));
  }

  void synchronise() const {}
  void append(const sf::Candidate& candidate) const { found.push_back(candidate); }

  std::vector<sf::Candidate>& found;
};

std::int64_t find_candidates(Context& context, const sf::Detect& stage) {
  using Tile = HessianTile<OneThread>;
  constexpr int tiles_per_worker = 4;
  const int tiles = Tile::count(stage);
  std::atomic<std::int64_t> count = 0;
  for_each_task(context, tiles, workers_for(context, tiles, tiles_per_worker), Tile::scratch_bytes(stage),
                [&](std::int64_t tile, void* scratch) HWY_ATTR {
                  std::vector<sf::Candidate> found;
                  const OneThread team{found};
                  Tile(stage, team, static_cast<int>(tile), scratch).search();
                  std::ranges::copy(found, stage.candidates + count.fetch_add(std::ssize(found)));
                });
  return count;
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(find_candidates);

namespace {

using namespace surf_stages;

/// Moves each cell's candidates together, in the order of the cells.
void group_by_cell(std::span<Candidate> candidates, int first_cell, int end_cell) {
  if (end_cell - first_cell < 2) return;
  const int half = (first_cell + end_cell) / 2;
  const auto later =
      std::ranges::partition(candidates, [half](const Candidate& one) { return one.cell < half; });
  group_by_cell(candidates.first(candidates.size() - later.size()), first_cell, half);
  group_by_cell(later, half, end_cell);
}

void choose_keypoints(const Detect& stage, std::span<Candidate> candidates) {
  const auto is_before = [](const Candidate& a, const Candidate& b) { return comes_before(a, b); };
  std::array<int, most_cells> counts{};
  for (const Candidate& candidate : candidates) ++counts[candidate.cell];
  group_by_cell(candidates, 0, stage.cells());
  int row = 0;
  for (int cell = 0; cell < stage.cells(); ++cell) {
    const Share share = share_of(cell, counts.data(), stage.cells(), capacity_of(stage));
    const std::span<Candidate> kept = candidates.first(share.rows);
    std::ranges::nth_element(candidates.first(counts[cell]), candidates.begin() + share.rows, is_before);
    std::ranges::sort(kept, is_before);
    for (const Candidate& candidate : kept) write_keypoint(stage.out, row++, candidate);
    candidates = candidates.subspan(counts[cell]);
  }
  *stage.out.tally = {row, fault_of(stage)};
  for (; row < stage.out.capacity; ++row) write_keypoint(stage.out, row, {});
}

}  // namespace

template <>
void Cpu::run(Context& context, const Detect& stage) {
  choose_keypoints(stage, std::span(stage.candidates, HWY_DYNAMIC_DISPATCH(find_candidates)(context, stage)));
}

}  // namespace vergence
#endif
