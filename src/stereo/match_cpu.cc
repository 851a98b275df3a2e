// Fills the cost volume on the CPU, a vector of labels at a time.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stereo/match_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/parallel_for.h"
#include "stereo/costs_math.h"
#include "stereo/part_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

/// The features of a run of cells, and of the pixels that one part of their labels can point to. They are
/// copied together because the inner loop has too few registers for a pointer to each plane.
template <class Part, int Shift>
struct Tile {
  static constexpr int cells = 128;
  static constexpr int room = (cells << Shift) + st::plane_slack;
  enum Plane : std::uint8_t {
    above,
    below,
    far,
    gradient,
    brightness,
    far_mask,
    brightness_cap,
    plane_count
  };
  template <std::size_t Planes>
  using Rows = std::array<std::array<std::array<std::uint8_t, room>, Planes>, 1 + Shift>;

  Rows<plane_count> own{};
  Rows<far_mask> other{};  ///< The planes from `far_mask` on belong to the own pixel alone.
  std::array<std::uint8_t, room> seen{};
  std::array<std::uint8_t, room> expected{};

  /// Fills in the columns from `first` on that lie inside the picture.
  template <class Fill>
  static VG_INLINE void for_inside(int first, int count, int width, int step, const Fill& fill) {
    for (int i = std::max(-first, 0); i < std::min(count, width - first); i += step) fill(i, first + i);
  }

  template <std::size_t Planes>
  static VG_INLINE void load(const st::Features& features, int y, int first, int count, Rows<Planes>& rows) {
    using Bytes = Lanes<std::uint8_t>;
    const std::array planes{&features.census[0],     &features.census[1],  &features.census[2],
                            &features.gradient,      &features.brightness, &features.far_mask,
                            &features.brightness_cap};
    for (int row = 0; row <= Shift; ++row) {
      for (std::size_t plane = 0; plane < Planes; ++plane) {
        const std::uint8_t* source =
            planes[plane]->row(std::min((y << Shift) + row, features.gradient.height - 1));
        for_inside(first, count, features.gradient.width, Bytes::size,
                   [&](int i, int x) VG_LAMBDA { Bytes::load(source + x).store(&rows[row][plane][i]); });
      }
    }
  }

  /// Counts labels from `origin`, so that those near a part's own fit in a byte.
  static VG_INLINE void load(const st::Shorts& labels, int y, int first, int count, int origin,
                             std::array<std::uint8_t, room>& bytes) {
    using Words = Lanes<std::int16_t>;
    const std::int16_t* source = labels.row(y);
    for_inside(first, count, labels.width, Words::size, [&](int i, int x) VG_LAMBDA {
      min(max(Words::load(source + x) - origin, 0), 255).store(&bytes[i]);
    });
  }

  /// Of own pixel `x` against the other view's pixels from `column` on.
  VG_INLINE Part costs(int row, std::ptrdiff_t x, std::ptrdiff_t column) const {
    const auto mine = [&](Plane plane) VG_LAMBDA { return Part(own[row][plane][x]); };
    const auto theirs = [&](Plane plane) VG_LAMBDA { return Part::load(&other[row][plane][column]); };
    const auto count = [](Part bits) VG_LAMBDA { return Part(hn::PopulationCount(bits.raw)); };
    const Part census = count(theirs(above) ^ mine(above)) + count(theirs(below) ^ mine(below)) +
                        count((theirs(far) ^ mine(far)) & mine(far_mask));
    return pixel_cost(census, distance(theirs(gradient), mine(gradient)),
                      distance(theirs(brightness), mine(brightness)), mine(brightness_cap));
  }
};

/// One part, from label `first` on, of the `cells` cells from (`first_cell`, y) on.
template <class Part, int Shift, bool HasSeen, bool HasExpected>
VG_INLINE void match_part(const st::Match& stage, Tile<Part, Shift>& tile, int first_cell, int cells, int y,
                          int first) {
  const int width = stage.own.gradient.width;
  const int last_x = (cells - 1) << Shift;
  const int first_column = width - 1 + stage.min_disparity - (first_cell << Shift) - last_x + first;
  const int origin = first - label_bias;
  tile.load(stage.other, y, first_column, last_x + Part::size, tile.other);
  if constexpr (HasSeen) tile.load(stage.seen, y, first_column, last_x + Part::size, origin, tile.seen);
  if constexpr (HasExpected) tile.load(stage.expected, y, first_cell, cells, origin, tile.expected);

  const Part own_labels = Part::indices() + label_bias;
  const Part last_real = std::min(stage.volume.labels - 1 - origin, 255);
  const std::ptrdiff_t stride = stage.volume.stride;
  const auto for_cells = [&](bool crosses_a_limit, const auto& limits_at) VG_LAMBDA {
    std::uint8_t* costs = stage.volume.cell(first_cell, y) + first;
    for (std::ptrdiff_t x = 0, column = last_x; column >= 0;
         x += 1 << Shift, column -= 1 << Shift, costs += stride) {
      const Part sum = tile.costs(0, x, column) + tile.costs(Shift, x, column);
      const CellLabels<Part> labels{own_labels, Part::load(&tile.seen[column]), Part(tile.expected[x])};
      const auto limits = [&]() VG_LAMBDA { return limits_at(first_column + static_cast<int>(column)); };
      cell_cost<HasSeen, HasExpected>(sum, labels, crosses_a_limit, limits).store(costs);
    }
  };
  if (first_column < 0 || first_column + last_x + Part::size > width) {
    const auto as_label = [](int value) VG_LAMBDA { return std::min(std::max(value + label_bias, 0), 255); };
    for_cells(true, [&](int column) VG_LAMBDA {
      return LabelLimits<Part>{as_label(-column), as_label(width - 1 - column), last_real};
    });
  } else {
    for_cells(first + Part::size > stage.volume.labels,
              [&](int) VG_LAMBDA { return LabelLimits<Part>{0, 255, last_real}; });
  }
}

template <class Part, int Shift, bool HasSeen, bool HasExpected>
void match_rows(const st::Match& stage, int begin, int end) {
  alignas(64) Tile<Part, Shift> tile;
  for (int y = begin; y < end; ++y) {
    for (int cell = 0; cell < stage.volume.width; cell += tile.cells) {
      const int cells = std::min(tile.cells, stage.volume.width - cell);
      tile.load(stage.own, y, cell << Shift, cells << Shift, tile.own);
      for (int first = 0; first < stage.volume.stride; first += Part::size) {
        match_part<Part, Shift, HasSeen, HasExpected>(stage, tile, cell, cells, y, first);
      }
    }
  }
}

void match(const st::Match& stage, int begin, int end) {
  with_part_for(stage.volume.labels, [&]<class Part>(Part) HWY_ATTR {
    st::with_match_form(stage, [&]<int Shift, bool HasSeen, bool HasExpected>() HWY_ATTR {
      match_rows<Part, Shift, HasSeen, HasExpected>(stage, begin, end);
    });
  });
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
  parallel_for(context, stage.volume.height,
               [&](std::int64_t begin, std::int64_t end) { HWY_DYNAMIC_DISPATCH(match)(stage, begin, end); });
}

template <>
int stereo_stages::Cpu::cell_bytes(int labels) {
  return HWY_DYNAMIC_DISPATCH(cell_bytes)(labels);
}

}  // namespace vergence
#endif
