// Chooses each cell's label, and checks and fills the map, on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/labels_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/parallel_for.h"
#include "stereo/labels_math.h"
#include "stereo/part_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

template <class Part>
void choose_rows(const st::Choose stage, int begin, int end) {
  // Loaded at an offset, this blanks three neighbouring lanes.
  constexpr int centre = Part::size + 2;
  std::array<std::uint8_t, 2 * centre + Part::size> blanks{};
  std::fill_n(&blanks[centre - 1], 3, st::forbidden);
  const int stride = stage.volume.stride;

  for (int y = begin; y < end; ++y) {
    const std::uint8_t* beliefs = stage.volume.cell(0, y);
    for (int x = 0; x < stage.volume.width; ++x, beliefs += stride) {
      Part lowest = Part::load(beliefs);
      for (int first = Part::size; first < stride; first += Part::size)
        lowest = min(lowest, Part::load(beliefs + first));
      lowest = least(lowest);
      int best = 0;
      while (!any(Part::load(beliefs + best) == lowest)) best += Part::size;
      best += hn::FindKnownFirstTrue(typename Part::Tag(), (Part::load(beliefs + best) == lowest).raw);
      Part rival = st::forbidden;
      for (int first = 0; first < stride; first += Part::size) {
        const int offset = std::clamp(centre + first - best, 0, 2 * centre);
        rival = min(rival, Part::load(beliefs + first) | Part::load(&blanks[offset]));
      }
      st::record_choice(stage, x, y, best, hn::GetLane(least(rival).raw));
    }
  }
}

void choose(const Context& context, const st::Choose& stage) {
  parallel_for(
      context, stage.volume.height,
      [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
        with_part_for(stage.volume.labels,
                      [&]<class Part>(Part) HWY_ATTR { choose_rows<Part>(stage, begin, end); });
      },
      4);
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

HWY_EXPORT(choose);

template <>
void stereo_stages::Cpu::run(const Context& context, const Choose& stage) {
  HWY_DYNAMIC_DISPATCH(choose)(context, stage);
}

template <>
void stereo_stages::Cpu::run(const Context& context, const CheckAndFill& stage) {
  parallel_for(
      context, stage.own.labels.height,
      [&](std::int64_t begin, std::int64_t end) {
        for (auto y = static_cast<int>(begin); y < end; ++y) check_and_fill_row(stage, y);
      },
      16);
}

}  // namespace vergence
#endif
