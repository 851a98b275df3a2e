// Scores maps and clouds against a rendered scene. Shares run from 0 to 1.
//
// A surface counts as measurable where at least three views see it.
#pragma once

#include <span>

#include "support/rendered_scene.h"

namespace vergence::test {

/// In degrees. Both are 180 where there is nothing to score.
struct NormalErrors {
  double median = 180;
  double percentile_90 = 180;
};

/// Over the measurable pixels.
struct MapScore {
  /// The share of them whose depth is right.
  double completeness = 0;
  /// The share of their depths that are right.
  double precision = 0;
  /// Where the depth is right.
  NormalErrors normals;
};

/// One view's maps, with tight rows. They may be smaller than its image.
struct MapsToScore {
  int view = 0;
  Shape size;
  /// A depth that is not finite and positive counts as none.
  std::span<const float> depth;
  /// Interleaved. They may be left out.
  std::span<const float> normals{};
};

/// A depth is right within `tolerance` times the true one.
MapScore score_maps(const RenderedScene& scene, std::span<const MapsToScore> maps, double tolerance);

struct CloudScore {
  /// The share of the points that lie within the tolerance of a surface.
  double accuracy = 0;
  /// The share of all views' measurable pixels that have a point within the tolerance.
  double completeness = 0;
  /// Of the accurate points.
  NormalErrors normals;
};

/// Each point has three `positions` and three `normals`. The `tolerance` is in metres; completeness means
/// little if it is under `scene.pixel_size()`.
CloudScore score_cloud(const RenderedScene& scene, std::span<const double> positions,
                       std::span<const float> normals, double tolerance);

}  // namespace vergence::test
