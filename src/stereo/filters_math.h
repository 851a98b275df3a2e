// The per-pixel stages that clean a map of labels and turn it into the result.
#if defined(VERGENCE_STEREO_FILTERS_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_STEREO_FILTERS_MATH_H_
#undef VERGENCE_STEREO_FILTERS_MATH_H_
#else
#define VERGENCE_STEREO_FILTERS_MATH_H_
#endif

#include "stereo/access_math.h"
#include "stereo/tuning.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

VG_INLINE void compute(const st::RoundLabels& stage, int x, int y) {
  const int row = y << stage.shift;
  const Words label = stage.map.shift == 0 ? fetch_cell<0>(stage.map.labels, x, row, 0, 0)
                                           : fetch_cell<1>(stage.map.labels, x, row, 0, 0);
  put(stage.out, x, y, (label + st::one_pixel / 2) >> st::subpixel_bits);
}

/// A square of labels, each with a weight.
template <int Radius>
struct Window {
  static constexpr int side = 2 * Radius + 1;
  static constexpr int taps = side * side;

  std::array<Words, taps> labels;
  std::array<Words, taps> weights;

  /// The middle of the half pixel that holds the weighted median. Smooth windows take a round or two.
  VG_INLINE Words median() const {
    constexpr int bits = st::subpixel_bits - 1;
    constexpr int half_pixel = 1 << bits;
    Words low = labels[0];
    Words high = labels[0];
    Words total = weights[0];
    VG_UNROLL
    for (int i = 1; i < taps; ++i) {
      low = min(low, labels[i]);
      high = max(high, labels[i]);
      total = total + weights[i];
    }
    low = low >> bits;
    high = high >> bits;
    while (any(low < high)) {
      const Words middle = (low + high) >> 1;
      const Words limit = (middle << bits) + (half_pixel - 1);
      Words above = 0;
      VG_UNROLL
      for (int i = 0; i < taps; ++i) above = select(labels[i] > limit, above + weights[i], above);
      const auto is_higher = above + above > total;
      low = select(is_higher, middle + 1, low);
      high = select(is_higher, high, middle);
    }
    return (low << bits) + half_pixel / 2;
  }
};

/// From 1 to `limit` + 1.
VG_INLINE Words likeness(Words colour_change, int limit) { return max(Words(limit + 1) - colour_change, 1); }

VG_INLINE void compute(const st::SmoothHoles& stage, int x, int y) {
  Words label = fetch(stage.map.labels, x, y);
  const auto is_hole = fetch(stage.map.margin, x, y) == 0;
  if (any(is_hole)) {
    const int spacing = tuning::hole_tap_spacing >> stage.map.shift;
    const Colour own = fetch_colour(stage.colours, x, y);
    Window<2> window;
    VG_UNROLL
    for (int tap = 0; tap < window.taps; ++tap) {
      const int column = x + (tap % window.side - 2) * spacing;
      const int row = y + (tap / window.side - 2) * spacing;
      const Words weight =
          likeness(contrast(own, fetch_colour(stage.colours, column, row)), tuning::hole_colour_limit);
      window.labels[tap] = fetch(stage.map.labels, column, row);
      window.weights[tap] = select(fetch(stage.map.margin, column, row) == 0, weight, weight + weight);
    }
    label = select(is_hole, min(window.median(), (stage.labels - 1) * st::one_pixel), label);
  }
  put(stage.out, x, y, label);
}

/// How much the coarse cell (i, j) from a pixel's own counts, by its distance. An odd column lies halfway
/// to the next cell, and a row lies a quarter of a cell from the centre of its own.
VG_INLINE Words nearness(int x, int y, int i, int j) {
  const auto is_even = ((Words::indices() + x) & 1) == 0;
  const int toward = (y & 1) == 0 ? -1 : 1;
  const int vertical = j == 0 ? 3 : j == toward ? 2 : 1;
  return select(is_even, Words((i == 0 ? 2 : 1) * vertical), (i < 0 ? 0 : 2) * vertical);
}

template <int Shift>
VG_INLINE void finish(const st::Finish& stage, int x, int y) {
  using Cells = Window<Shift == 0 ? 2 : 1>;
  const auto across = [](int tap) VG_LAMBDA { return tap % Cells::side - Cells::side / 2; };
  const auto down = [](int tap) VG_LAMBDA { return tap / Cells::side - Cells::side / 2; };
  const Colour own = fetch_colour(stage.colours, x, y);
  Cells window;

  VG_UNROLL
  for (int tap = 0; tap < Cells::taps; ++tap) {
    const Words change = contrast(own, fetch_colour<Shift>(stage.cell_colours, x, y, across(tap), down(tap)));
    const Words weight = likeness(change, tuning::final_colour_limit);

    window.labels[tap] = fetch_cell<Shift>(stage.map.labels, x, y, across(tap), down(tap));
    window.weights[tap] = Shift == 0 ? weight : weight * nearness(x, y, across(tap), down(tap));
  }

  // The median finds the surface. The cells on it give the position between pixels, and the confidence.
  const Words median = window.median();
  Words offsets = 0;
  Words half_margins = 0;
  Words on_surface = 0;
  Words total = 0;
  VG_UNROLL
  for (int tap = 0; tap < Cells::taps; ++tap) {
    const Words offset = window.labels[tap] - median;
    const Words weight = select(distance(offset, 0) > st::one_pixel, Words(0), window.weights[tap]);
    const Words margin = fetch_cell<Shift>(stage.map.margin, x, y, across(tap), down(tap));
    offsets = offsets + offset * weight;
    half_margins = half_margins + (min(margin, tuning::certain_margin) >> 1) * weight;
    on_surface = on_surface + weight;
    total = total + window.weights[tap];
  }
  const auto least = static_cast<float>(stage.min_disparity);
  store_floats(stage.out.row(y), x, stage.out.width, std::array{median, offsets, on_surface},
               [&](const auto& sums)
                   VG_LAMBDA { return (sums[0] + sums[1] / sums[2]) * (1.0F / st::one_pixel) + least; });

  const Words matched = window.labels[Cells::taps / 2];
  const auto was_filled =
      either(fetch_cell<Shift>(stage.map.margin, x, y, 0, 0) == 0, distance(matched, median) > st::one_pixel);
  // Only a change along the row says anything about disparity.

  Words greatest_contrast = 0;
  VG_UNROLL
  for (const int i : {-2, -1, 1, 2}) {
    greatest_contrast = max(greatest_contrast, contrast(own, fetch_colour(stage.colours, x + i, y)));
  }
  const auto is_blank = greatest_contrast == 0;
  const auto is_at_near_end = matched > (stage.labels - 1) * st::one_pixel - st::one_pixel / 2;
  half_margins = select(either(was_filled, either(is_blank, is_at_near_end)), Words(0), half_margins);
  const Words doubt = max(Words(tuning::clear_contrast) - greatest_contrast, 0) * tuning::doubt_per_level +
                      tuning::doubtful_margin;
  store_floats(stage.confidence.row(y), x, stage.out.width, std::array{half_margins, total, doubt},
               [](const auto& sums) VG_LAMBDA {
                 return max(sums[0] * 2.0F / sums[1] - sums[2], 0.0F) /
                        static_cast<float>(tuning::certain_margin - tuning::doubtful_margin);
               });
}

VG_INLINE void compute(const st::Finish& stage, int x, int y) {
  if (stage.map.shift == 0) {
    finish<0>(stage, x, y);
  } else {
    finish<1>(stage, x, y);
  }
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
