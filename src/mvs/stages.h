// What each stage of multi-view stereo reads and writes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>

#include "core/picture.h"
#include "core/plane.h"
#include "core/with_backend.h"
#include "mvs/tuning.h"
#include "vergence/context.h"

namespace vergence::multiview {

/// The planes of a level can be read this far outside, and a vector further to the right.
inline constexpr int margin = 16;

struct Extent {
  int width;
  int height;
};

struct Pinhole {
  float fx;
  float fy;
  float cx;
  float cy;
};

/// A small plane for each pixel: its inverse depth, which is linear in x and y, and the slopes of that.
/// All have one stride, and zeros in their margins.
struct SurfaceMap {
  Plane<float> inverse_depth;
  float* slope_x;
  float* slope_y;
  /// One minus the correlation with the sources.
  float* mismatch;
  /// Low where the window has texture, matches, and agrees with the sources' maps.
  float* doubt;

  Extent extent() const { return {inverse_depth.width, inverse_depth.height}; }
};

/// A source, seen from a level of the reference. The pixel p with inverse depth w lands on
/// `infinite * p + shift * w`, whose z is the ratio of the source's depth to the reference's.
struct SourceLink {
  std::array<float, 9> infinite;
  std::array<float, 3> shift;
  /// Minus the source's centre, in the reference's homogeneous pixels.
  std::array<float, 3> epipole;
  Plane<const std::uint32_t> quads;
  /// Of the pass before, or all null. It may be of another level than `quads`.
  SurfaceMap map;
  float map_scale;
};

/// A level of the view that is being solved.
struct Reference {
  Plane<const std::uint32_t> colours;
  Pinhole pinhole;
  float least_inverse_depth;
  float greatest_inverse_depth;
  const SourceLink* sources;
  int source_count;
};

/// Why a pixel is left out. They index the counts of a row.
enum class Verdict : std::uint8_t {
  kept,
  correlation,
  triangulation_angle,
  consistency,
  no_depth,
  mask,
  depth_error,
  normal_error,
  seen_through,
  too_few_pixels,
  box,
  merged,
};
inline constexpr int verdict_count = static_cast<int>(Verdict::merged) + 1;

// These stages take a vector of pixels at a time.

/// Improves the planes of every other row, from those of the rows between.
struct Search {
  Reference reference;
  SurfaceMap map;
  /// Its inverse depth is null where there is no prior at all, and 0 where a pixel has none.
  SurfaceMap prior;
  /// How many levels coarser the prior is.
  int prior_shift;
  CostTuning cost;
  Effort effort;
  int first_row;
  std::uint32_t random_key;

  Extent extent() const { return {map.inverse_depth.width, (map.inverse_depth.height + 1 - first_row) / 2}; }
};

struct GuessSurfaces {
  Reference reference;
  SurfaceMap map;
  std::uint32_t random_key;

  Extent extent() const { return map.extent(); }
};

struct FitSurfaces {
  Reference reference;
  SurfaceMap in;
  SurfaceMap out;
  FitTuning fit;
  int sources;

  Extent extent() const { return in.extent(); }
};

/// Finds the sources that see each pixel from far enough away, and those of them whose maps agree.
struct CheckSources {
  Reference reference;
  SurfaceMap map;
  float max_cosine;
  float max_error;
  /// With the map's stride.
  std::uint32_t* seeing;
  std::uint32_t* agreeing;

  Extent extent() const { return map.extent(); }
};

using VectorStage = std::variant<Search, GuessSurfaces, FitSurfaces, CheckSources>;

// These take one pixel at a time.

struct FindBrightest {
  Picture picture;
  int* of_rows;

  Extent extent() const { return {1, picture.rows.height}; }
};

/// Averages the picture over each output pixel's area. It fills `border` pixels around `out` too.
struct PackColours {
  Picture picture;
  /// Takes the picture's values to bytes.
  float gain;
  Plane<std::uint32_t> out;
  int border;

  Extent extent() const { return {out.width + 2 * border, out.height + 2 * border}; }
};

struct HalveColours {
  Plane<const std::uint32_t> in;
  Plane<std::uint32_t> out;

  Extent extent() const { return {out.width + 2 * margin, out.height + 2 * margin}; }
};

/// Puts the greys of each 2x2 block into one word, so that a bilinear sample is one load.
struct PackQuads {
  Plane<const std::uint32_t> colours;
  Plane<std::uint32_t> out;

  Extent extent() const { return {out.width + 2 * margin - 1, out.height + 2 * margin - 1}; }
};

/// Each pixel takes the plane of the nearest in colour of the four coarser pixels around it.
struct EnlargeSurfaces {
  SurfaceMap in;
  Plane<const std::uint32_t> coarse_colours;
  Plane<const std::uint32_t> colours;
  SurfaceMap out;

  Extent extent() const { return {colours.width, colours.height}; }
};

/// Gives each doubtful pixel the plane that most of the reliable pixels around it lie on. The
/// others keep their own.
struct SpanBlanks {
  SurfaceMap in;
  SurfaceMap out;
  PriorTuning tuning;
  float pixels_per_inverse_depth;

  Extent extent() const { return in.extent(); }
};

struct WriteMaps {
  SurfaceMap map;
  Pinhole pinhole;
  float nearest;
  float farthest;
  /// From CheckSources, or null to keep every pixel and write no more than depth and normals.
  const std::uint32_t* seeing;
  const std::uint32_t* agreeing;
  float max_mismatch;
  int min_seeing;
  int min_agreeing;
  Plane<float> depth;
  Plane<float> normals;
  Plane<std::uint32_t> agreeing_out;
  Plane<std::uint8_t> verdicts;

  Extent extent() const { return {depth.width, depth.height}; }
};

struct CountVerdicts {
  Plane<const std::uint8_t> verdicts;
  Plane<int> of_rows;

  Extent extent() const { return {1, verdicts.height}; }
};

/// Each output pixel takes the input pixel under its centre, moved along its plane.
struct ShrinkMaps {
  Plane<const float> depth;
  Plane<const float> normals;
  Pinhole pinhole;
  Plane<float> out_depth;
  Plane<float> out_normals;
  Pinhole out_pinhole;

  Extent extent() const { return {out_depth.width, out_depth.height}; }
};

/// A view as fusion reads it. Its planes are tight.
struct FusedView {
  Plane<const float> depth;
  const float* normals;
  const std::uint32_t* colours;
  /// May be null.
  const std::uint8_t* mask;
  Pinhole pinhole;
  /// From the owner's frame to this view's.
  std::array<float, 9> rotation;
  std::array<float, 3> translation;
  int index;
  /// Only a view that has the owner for a neighbour can take a point over from it.
  bool knows_owner;
};

struct Fusion {
  /// The owner, and then its neighbours.
  const FusedView* views;
  int neighbour_count;
  /// From the owner's frame to the world.
  Pose to_world;
  int min_views;
  int min_pixels;
  int max_views;
  float max_reprojection_error;
  float max_depth_error;
  float min_normal_cosine;
  bool has_box;
  Box box;
  Plane<std::uint8_t> verdicts;
  /// For each pixel that is kept, a bit for each neighbour that is merged into it.
  std::uint64_t* merged;
};

struct JudgePixels {
  Fusion fusion;

  Extent extent() const { return {fusion.verdicts.width, fusion.verdicts.height}; }
};

/// How many points, and views of points, come before.
struct Place {
  int points;
  int views;
};

struct PlacePoints {
  Fusion fusion;
  /// Within the pixel's row.
  Place* of_pixels;
  /// The row's own totals.
  Plane<int> of_rows;

  Extent extent() const { return {1, fusion.verdicts.height}; }
};

struct WritePoints {
  Fusion fusion;
  const Place* of_pixels;
  /// The points and the views before each row.
  const std::int64_t* of_rows;
  double* positions;
  float* normals;
  std::uint8_t* colours;
  std::int32_t* view_counts;
  std::int32_t* view_indices;

  Extent extent() const { return {fusion.verdicts.width, fusion.verdicts.height}; }
};

using PixelStage =
    std::variant<FindBrightest, PackColours, HalveColours, PackQuads, EnlargeSurfaces, SpanBlanks, WriteMaps,
                 CountVerdicts, ShrinkMaps, JudgePixels, PlacePoints, WritePoints>;

/// Declared for both devices, and defined in the *stages_cpu.cc files and in stages_cuda.cu.
template <Device::Kind Kind>
struct Backend {
  static void run(const Context& context, const VectorStage& stage);
  static void run(const Context& context, const PixelStage& stage);
};

template <class Stage>
void run(const Context& context, const Stage& stage) {
  if (stage.extent().width == 0 || stage.extent().height == 0) return;
  with_backend<Backend>(context, [&](auto backend) { backend.run(context, stage); });
}

}  // namespace vergence::multiview
