// Fills the cost volume on the CPU, a vector of labels at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/match_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/parallel_for.h"
#include "stereo/costs_math.h"
#include "stereo/part_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

struct FeatureRow {
  FeatureRow(const st::Features& features, int y)
      : census{features.census[0].row(y), features.census[1].row(y), features.census[2].row(y)},
        far_mask(features.far_mask.row(y)),
        gradient(features.gradient.row(y)),
        brightness(features.brightness.row(y)) {}

  std::array<const std::uint8_t*, 3> census;
  const std::uint8_t* far_mask;
  const std::uint8_t* gradient;
  const std::uint8_t* brightness;
};

/// Of own pixel `x` against the other view's pixels from `column` on.
template <class Part>
VG_INLINE Part pixel_costs(const FeatureRow& own, int x, const FeatureRow& other, int column) {
  const auto differing = [&](int byte) VG_LAMBDA {
    return Part::load(other.census[byte] + column) ^ own.census[byte][x];
  };
  const auto count = [](Part bits) VG_LAMBDA { return Part(hn::PopulationCount(bits.raw)); };
  return pixel_cost(count(differing(0)) + count(differing(1)) + count(differing(2) & own.far_mask[x]),
                    distance(Part::load(other.gradient + column), own.gradient[x]),
                    distance(Part::load(other.brightness + column), own.brightness[x]));
}

/// Counts labels from `origin`, so that those near a part's own fit in a byte.
VG_INLINE void rebase(const std::int16_t* labels, int begin, int end, int origin, std::uint8_t* bytes) {
  using Words = Lanes<std::int16_t>;
  for (int x = begin; x < end; x += Words::size)
    min(max(Words::load(labels + x) - origin, 0), 255).store(bytes + x);
}

template <class Part, int Shift, bool HasSeen, bool HasExpected>
void match_rows(const st::Match& stage, int begin, int end) {
  const st::Volume volume = stage.volume;
  const int width = stage.own.gradient.width;
  const int opposite = width - 1 + stage.min_disparity;
  std::vector<std::uint8_t> bytes(2 * (width + 2 * st::plane_slack));
  std::uint8_t* seen = bytes.data() + st::plane_slack;
  std::uint8_t* expected = seen + bytes.size() / 2;

  for (int y = begin; y < end; ++y) {
    const int upper = y << Shift;
    const int lower = std::min(upper + Shift, stage.own.gradient.height - 1);
    const std::array<FeatureRow, 2> own{{{stage.own, upper}, {stage.own, lower}}};
    const std::array<FeatureRow, 2> other{{{stage.other, upper}, {stage.other, lower}}};

    for (int first = 0; first < volume.stride; first += Part::size) {
      const int origin = first - label_bias;
      if constexpr (HasSeen) rebase(stage.seen.row(y), 0, width, origin, seen);
      if constexpr (HasExpected) rebase(stage.expected.row(y), 0, width, origin, expected);
      const Part last_real = std::min(volume.labels - 1 - origin, 255);
      const bool is_padded = first + Part::size > volume.labels;
      std::uint8_t* costs = volume.cell(0, y) + first;

      for (int cell = 0; cell < volume.width; ++cell, costs += volume.stride) {
        const int x = cell << Shift;
        const int wanted = opposite - x + first;
        const int column = std::clamp(wanted, -Part::size, width);
        const Part sum = pixel_costs<Part>(own[0], x, other[0], column) +
                         pixel_costs<Part>(own[Shift], x, other[Shift], column);
        const CellLabels<Part> labels{Part::indices() + label_bias, Part::load(seen + column),
                                      Part(expected[x])};
        const bool leaves_picture = wanted < 0 || wanted + Part::size > width;
        cell_cost<HasSeen, HasExpected>(sum, labels, leaves_picture || is_padded, [&]() VG_LAMBDA {
          if (!leaves_picture) return LabelLimits<Part>{0, 255, last_real};
          return LabelLimits<Part>{std::max(label_bias - column, 0),
                                   std::min(label_bias + width - 1 - column, 255), last_real};
        }).store(costs);
      }
    }
  }
}

void match(const Context& context, const st::Match& stage) {
  parallel_for(
      context, stage.volume.height,
      [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
        with_part_for(stage.volume.labels, [&]<class Part>(Part) HWY_ATTR {
          st::with_match_form(stage, [&]<int Shift, bool HasSeen, bool HasExpected>() HWY_ATTR {
            match_rows<Part, Shift, HasSeen, HasExpected>(stage, begin, end);
          });
        });
      },
      4);
}

int cell_bytes(int labels) {
  int bytes = 0;
  with_part_for(labels, [&]<class Part>(Part)
                            HWY_ATTR { bytes = (labels + Part::size - 1) / Part::size * Part::size; });
  return bytes;
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(match);
HWY_EXPORT(cell_bytes);

template <>
void stereo_stages::Cpu::run(const Context& context, const Match& stage) {
  HWY_DYNAMIC_DISPATCH(match)(context, stage);
}

template <>
int stereo_stages::Cpu::cell_bytes(int labels) {
  return HWY_DYNAMIC_DISPATCH(cell_bytes)(labels);
}

}  // namespace vergence
#endif
