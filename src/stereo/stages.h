// What each stage of stereo reads and writes. Each back end runs them in its own way.
//
// The right view is kept mirrored. Either view then finds its match for column x and disparity d at column
// width - 1 - x + d of the other, so one code serves both, and rising disparities are contiguous.
// A view is solved on a grid of cells, 2^shift pixels square. A label is a disparity less the least one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "core/picture.h"
#include "core/plane.h"
#include "stereo/tuning.h"
#include "vergence/context.h"

namespace vergence::stereo_stages {

// Planes between stages repeat their edge pixels for `plane_margin` columns, and have `plane_slack`
// columns in all on each side, so that stencils and whole vectors need no bounds checks.
inline constexpr int plane_margin = 8;
inline constexpr int plane_slack = 128;

inline constexpr int subpixel_bits = 4;
inline constexpr int one_pixel = 1 << subpixel_bits;
inline constexpr int max_labels = 2048;  // What 16 bits hold in sixteenths.
inline constexpr int forbidden = 255;    // The cost of the labels that pad a cell.

using Bytes = Plane<std::uint8_t>;
using Shorts = Plane<std::int16_t>;
using Colours = std::array<Bytes, 3>;

/// Fills the margins that border on the columns from `begin` to `end`, which were just written.
template <class T>
VG_HOST_DEVICE inline void repeat_edges(const Plane<T>& plane, int begin, int end, int y) {
  T* row = plane.row(y);
  const auto repeat = [](T value, T* margin) {
    for (int i = 0; i < plane_margin; ++i) margin[i] = value;
  };
  if (begin == 0) repeat(row[0], row - plane_margin);
  if (end >= plane.width) repeat(row[plane.width - 1], row + plane.width);
}

/// Scales a value as (min(value - pedestal, limit) << shift) * factor >> 16.
struct Gain {
  int pedestal;
  int limit;
  int shift;
  int factor;
};

struct Features {
  std::array<Bytes, 3> census;  ///< Two bytes of near neighbours, and one of far ones.
  Bytes far_mask;               ///< The far neighbours that probably lie on the pixel's own surface.
  Bytes gradient;
  Bytes brightness;
  Bytes brightness_cap;  ///< The most that a difference in brightness costs here.
};

/// A byte for each cell and label: first the costs, and after the sweeps the beliefs.
struct Volume {
  std::uint8_t* data = nullptr;
  int width = 0;
  int height = 0;
  int labels = 0;
  int stride = 0;  ///< Bytes of a cell.

  VG_HOST_DEVICE std::int64_t row_bytes() const { return std::int64_t{width} * stride; }
  VG_HOST_DEVICE std::uint8_t* cell(int x, int y) const {
    return data + y * row_bytes() + std::int64_t{x} * stride;
  }
};

/// A label in sixteenths for each cell, and its lead over the best rival. A margin of 0 marks a hole.
struct LabelMap {
  Shorts labels;
  Bytes margin;
  int shift = 0;
};

struct MeasureExposure {
  std::array<Picture, 2> pictures;
  Gain* gains;
};

/// Averages squares of `factor` pixels into grey, in bands of `band_rows` that start `band_step` pixels
/// apart.
struct ShrinkPicture {
  Picture picture;
  int factor;
  int band_rows;
  int band_step;
  Plane<std::uint16_t> out;
};

/// `out` is the luma, in quarters of a grey level.
struct Normalise {
  Picture picture;
  const Gain* gain;
  bool mirrored;
  Colours colours;
  Shorts out;
};

struct Blur {
  Shorts luma;
  Shorts out;
};

struct Describe {
  Shorts luma;
  Shorts blurred;
  bool mirrored;
  Features features;
};

struct HalveColours {
  Colours colours;
  Colours halved;
};

/// Entry (x, y) is the edge before that cell, as step + 256 * jump. Both have a row and column to spare.
struct WeighEdges {
  Colours colours;
  tuning::Smoothness smoothness;
  Shorts across;
  Shorts down;
};

/// Rounds a map to whole labels, for each pixel column and each row of a grid with the given shift.
struct RoundLabels {
  LabelMap map;
  int shift;
  Shorts out;
};

/// `seen` is the other view's rounded labels, absent in the first solve. `expected` is this view's own
/// from the coarse grid, present on the fine grid alone.
struct Match {
  Features own;
  Features other;
  Shorts seen;
  Shorts expected;
  int min_disparity;
  int shift;
  Volume volume;
};

/// Calls `work<Shift, HasSeen, HasExpected>()`.
template <class Work>
void with_match_form(const Match& stage, const Work& work) {
  if (stage.shift == 0) return work.template operator()<0, true, true>();
  if (stage.seen.data != nullptr) return work.template operator()<1, true, false>();
  work.template operator()<1, false, false>();
}

/// Passes messages both ways along each row, or each column, and adds their share to the volume.
struct Sweep {
  Volume volume;
  Shorts edges;
  bool along_rows;
  std::uint8_t* scratch;

  VG_HOST_DEVICE int lines() const { return along_rows ? volume.height : volume.width; }
  VG_HOST_DEVICE int length() const { return along_rows ? volume.width : volume.height; }
  VG_HOST_DEVICE std::int64_t line_bytes() const { return along_rows ? volume.row_bytes() : volume.stride; }
  VG_HOST_DEVICE std::int64_t step_bytes() const { return along_rows ? volume.stride : volume.row_bytes(); }
  VG_HOST_DEVICE std::int64_t line_edges() const { return along_rows ? edges.stride : 1; }
  VG_HOST_DEVICE std::int64_t step_edges() const { return along_rows ? 1 : edges.stride; }
};

/// `out` may lack its margin.
struct Choose {
  Volume volume;
  LabelMap out;
};

/// Makes a hole wherever the two views disagree, and fills it from the background.
struct CheckAndFill {
  LabelMap own;
  LabelMap other;
  int picture_width;
  int min_disparity;
  int labels;
  LabelMap out;
};

struct SmoothHoles {
  LabelMap map;
  Colours colours;
  int labels;
  Shorts out;
};

/// From cells to pixels. The two outputs are tight, without margins.
struct Finish {
  LabelMap map;
  Colours cell_colours;
  Colours colours;
  int min_disparity;
  int labels;
  Plane<float> confidence;
  Plane<float> out;
};

using PixelStage = std::variant<ShrinkPicture, Normalise, Blur, Describe, HalveColours, WeighEdges,
                                RoundLabels, SmoothHoles, Finish>;

/// The plane that a per-pixel stage runs over.
template <class Stage>
auto extent(const Stage& stage) {
  return stage.out;
}
inline Bytes extent(const Describe& stage) { return stage.features.gradient; }
inline Bytes extent(const HalveColours& stage) { return stage.halved[0]; }
inline Shorts extent(const WeighEdges& stage) { return stage.across; }

/// Declared for both devices. Each function is defined in its stage's _cpu.cc and _cuda.cu file.
template <Device::Kind Kind>
struct Backend {
  static int cell_bytes(int labels);
  static std::int64_t sweep_scratch_bytes(const Context& context, const Volume& volume);
  static void run(const Context& context, const MeasureExposure& stage);
  static void run(const Context& context, const PixelStage& stage);
  static void run(const Context& context, const Match& stage);
  static void run(const Context& context, const Sweep& stage);
  static void run(const Context& context, const Choose& stage);
  static void run(const Context& context, const CheckAndFill& stage);
};
using Cpu = Backend<Device::Kind::cpu>;
using Cuda = Backend<Device::Kind::cuda>;

}  // namespace vergence::stereo_stages
