#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vergence/camera.h"
#include "vergence/context.h"
#include "vergence/image.h"
#include "vergence/point_cloud.h"

namespace vergence {

/// The most views that one view is matched against, and the most that it is fused with.
inline constexpr int max_source_views = 32;
inline constexpr int max_fused_views = 64;

enum class MvsPreset : std::uint8_t { fast, accurate };

/// Along the camera's z axis, in the units of the poses.
struct DepthRange {
  double nearest = 0;
  double farthest = 0;
};

/// Which depths a map keeps.
struct DepthFilter {
  /// The correlation of the pixel's window with its sources, from -1 to 1. A blank window counts for less,
  /// unless it lies on a plane that textured surroundings support.
  double min_correlation = 0.1;
  /// Sources must see the point from at least this many degrees away.
  double min_triangulation_angle = 0.5;
  /// A source agrees if its own depth leads back to within this many pixels.
  double max_reprojection_error = 1;
  /// How many sources must agree, or all of them if there are fewer.
  int min_agreeing_sources = 1;
};

struct PatchMatchOptions {
  MvsPreset preset = MvsPreset::accurate;
  /// Views are shrunk until their longer side has at most this many pixels.
  std::optional<int> max_image_size{};
  /// Whether the search also prefers depths that the sources' own maps confirm.
  bool geometric_consistency = true;
  /// Without a filter, every pixel has a depth.
  std::optional<DepthFilter> filter = DepthFilter{};
  std::uint32_t seed = 0;
};

struct Box {
  std::array<double, 3> least{};
  std::array<double, 3> greatest{};
};

/// When the depths of several views become one point.
struct FusionOptions {
  /// The fewest views that must agree, the point's own included.
  int min_views = 2;
  /// The fewest pixels that must agree, in all those views, within `max_reprojection_error` of the point.
  int min_pixels = 5;
  /// The most views that are merged into a point.
  int max_views = max_fused_views + 1;
  double max_reprojection_error = 2;  ///< In pixels.
  double max_depth_error = 0.01;      ///< As a share of the depth.
  double max_normal_error = 10;       ///< In degrees.
  /// Points outside are left out.
  std::optional<Box> box{};
};

struct MvsOptions {
  PatchMatchOptions patch_match{};
  FusionOptions fusion{};
};

struct MvsView {
  /// u8 or u16, grey or RGB (alpha is ignored), on the host or the device.
  ImageView image;
  Camera camera;
  /// Indices of the views to match against, best first. By default they are chosen from the cameras.
  std::optional<std::vector<int>> sources{};
  /// By default, all that the sources' baselines can measure.
  std::optional<DepthRange> depth_range{};
};

/// One view's maps, on the context's device.
struct ViewMaps {
  /// Along the camera's z axis; NaN where there is none.
  Image<float> depth;
  /// Three channels: a unit vector in the camera's frame that faces it, or zeros where there is no depth.
  Image<float> normals;
  /// Of the maps, which are smaller than the image under `max_image_size`.
  Intrinsics intrinsics;
};

/// How many pixels each test rejected. A pixel is counted once, for the first test that it failed.
struct Rejections {
  std::int64_t correlation = 0;  ///< DepthFilter::min_correlation
  std::int64_t triangulation_angle =
      0;                         ///< DepthFilter::min_triangulation_angle, or no source has it in view
  std::int64_t consistency = 0;  ///< DepthFilter::min_agreeing_sources
  std::int64_t no_depth = 0;     ///< Came to fusion without a depth, so it includes those three.
  std::int64_t mask = 0;
  std::int64_t depth_error = 0;  ///< Too few views agree in depth and reprojection.
  std::int64_t normal_error = 0;
  std::int64_t seen_through = 0;  ///< Other views see a surface behind the point.
  std::int64_t too_few_pixels = 0;
  std::int64_t box = 0;

  Rejections& operator+=(const Rejections& other);
};

/// The counts in words, for a message.
std::string to_string(const Rejections& counts);

struct MvsResult {
  /// In the order of the views. A view without sources has no depths.
  std::vector<ViewMaps> maps;
  /// On the context's device, in the order of the views and their pixels.
  PointCloud cloud;
  Rejections rejections;
};

/// Multi-view stereo: depth and normal maps by PatchMatch, fused into a cloud. It synchronises.
MvsResult mvs(Context& context, std::span<const MvsView> views, const MvsOptions& options = {});

}  // namespace vergence
