// Chooses each cell's label, and checks and fills the map, on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/labels_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/parallel_for.h"
#include "stereo/labels_math.h"
#include "stereo/part_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

template <class Part>
VG_INLINE int first_least(const std::uint8_t* beliefs, int stride) {
  Part lowest = Part::load(beliefs);
  for (int first = Part::size; first < stride; first += Part::size)
    lowest = min(lowest, Part::load(beliefs + first));
  lowest = least(lowest);
  // No branch on the beliefs: it would be mispredicted wherever a surface crosses from part to part.
  unsigned best = st::max_labels;
  for (int first = 0; first < stride; first += Part::size) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(typename Part::Tag(), (Part::load(beliefs + first) == lowest).raw,
                      reinterpret_cast<std::uint8_t*>(&bits));
    best = std::min<unsigned>(best, (first + std::countr_zero(bits)) | -static_cast<unsigned>(bits == 0));
  }
  return static_cast<int>(best);
}

/// Loaded at `max_labels` less the winner, this forbids the winner and its two neighbours.
constexpr auto around_winner = [] {
  std::array<std::uint8_t, 2 * st::max_labels> blanks{};
  for (int i = -1; i <= 1; ++i) blanks[st::max_labels + i] = st::forbidden;
  return blanks;
}();

template <class Part>
VG_INLINE int least_rival(const std::uint8_t* beliefs, int stride, int best) {
  const std::uint8_t* blanks = &around_winner[st::max_labels - best];
  Part rival = st::forbidden;
  for (int first = 0; first < stride; first += Part::size) {
    rival = min(rival, Part::load(beliefs + first) | Part::load(blanks + first));
  }
  return hn::GetLane(least(rival).raw);
}

/// Each loop over a run of cells is short, so that the processor overlaps many cells' waits.
template <class Part, int Parts>
void choose_row(const st::Choose& stage, int y) {
  constexpr int run = 64;
  const int stride = Parts > 0 ? Parts * Part::size : stage.volume.stride;
  const int width = stage.volume.width;
  const int labels = stage.volume.labels;
  for (int x = 0; x < width; x += run) {
    const int count = std::min(run, width - x);
    const std::uint8_t* beliefs = stage.volume.cell(x, y);
    std::int16_t* chosen = stage.out.labels.row(y) + x;
    for (int i = 0; i < count; ++i) chosen[i] = first_least<Part>(beliefs + i * stride, stride);
    if (stage.out.margin.data != nullptr) {
      std::uint8_t* margin = stage.out.margin.row(y) + x;
      for (int i = 0; i < count; ++i) {
        const std::uint8_t* cell = beliefs + i * stride;
        margin[i] = st::margin_of(cell[chosen[i]], least_rival<Part>(cell, stride, chosen[i]));
      }
    }
    for (int i = 0; i < count; ++i) chosen[i] = st::between_labels(beliefs + i * stride, chosen[i], labels);
  }
  st::repeat_edges(stage.out.labels, 0, width, y);
}

void choose_rows(const st::Choose& stage, int begin, int end) {
  with_cell_form(stage.volume, [&]<class Part, int Parts>() HWY_ATTR {
    for (int y = begin; y < end; ++y) choose_row<Part, Parts>(stage, y);
  });
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

namespace {

void check_and_fill_row(const stereo_stages::CheckAndFill stage, int y) {
  const int width = stage.own.labels.width;
  std::int16_t* labels = stage.out.labels.row(y);
  std::uint8_t* margin = stage.out.margin.row(y);
  const std::uint8_t* own_margin = stage.own.margin.row(y);
  std::copy_n(stage.own.labels.row(y), width, labels);
  for (int x = 0; x < width; ++x) margin[x] = views_agree(stage, x, y) ? own_margin[x] : 0;

  const auto is_matched = [&](int x) { return margin[x] != 0; };
  for (int x = 0; (x = std::find(margin + x, margin + width, 0) - margin) < width;) {
    int after = x;
    while (after < width && !is_matched(after)) ++after;
    if (x == 0 && after == width) break;
    const stereo_stages::Ramp ramp = ramp_across(stage, x - 1, after, y, is_matched);
    for (; x < after; ++x) labels[x] = label_on(ramp, x, stage.labels);
  }
  stereo_stages::repeat_edges(stage.out.labels, 0, width, y);
  stereo_stages::repeat_edges(stage.out.margin, 0, width, y);
}

}  // namespace

HWY_EXPORT(choose_rows);

template <>
void stereo_stages::Cpu::run(const Context& context, const Choose& stage) {
  parallel_for(context, stage.volume.height, [&](std::int64_t begin, std::int64_t end) {
    HWY_DYNAMIC_DISPATCH(choose_rows)(stage, begin, end);
  });
}

template <>
void stereo_stages::Cpu::run(const Context& context, const CheckAndFill& stage) {
  parallel_for(context, stage.own.labels.height, [&](std::int64_t begin, std::int64_t end) {
    for (auto y = static_cast<int>(begin); y < end; ++y) check_and_fill_row(stage, y);
  });
}

}  // namespace vergence
#endif
