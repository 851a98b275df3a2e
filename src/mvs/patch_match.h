// PatchMatch over a set of views, for `mvs` and for workspaces.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "vergence/mvs.h"

namespace vergence::multiview {

/// Raise it with any change to the bytes of a map, so that stored maps are made again.
inline constexpr int algorithm_version = 3;

struct ViewPlan {
  /// Of the image, before any shrinking.
  Camera camera;
  Shape size;
  /// Best first, and at most `max_source_views`. A view with none can still be a source, but gets no maps.
  std::vector<int> sources{};
  DepthRange depth_range{};
};

struct SolvedView {
  ViewMaps maps;
  /// For each pixel, bit i is set if the view's source i agrees.
  Image<std::uint32_t> agreeing_sources;
  Rejections rejections;
};

/// The callbacks run on the caller's thread.
struct PatchMatchJob {
  std::span<const ViewPlan> views;
  PatchMatchOptions options;
  /// The views whose maps are wanted, each with sources. No map depends on which others are wanted.
  std::vector<int> wanted;
  /// A view's image, as `MvsView::image`. It is asked for at most once, and read before the next callback.
  std::function<ImageView(int view)> image;
  std::function<void(int view, SolvedView)> solved;
  /// If set, also gets each wanted view's unfiltered maps from before any geometric pass, at the same size.
  std::function<void(int view, ViewMaps)> solved_photometric{};
  /// If set, gets the share of the work that is done, from 0 to 1.
  std::function<void(double)> progress{};
};

/// Throws InvalidArgument for an option that is out of range.
void check_options(const PatchMatchOptions& options);

/// The size of a view's maps: one channel, and no side longer than `max_image_size`.
Shape map_size(const Shape& image, std::optional<int> max_image_size);

/// How many passes there are. A view's pass reads the images of it and its sources, and their maps of the
/// pass before. A source that has no sources of its own has no maps, and only its image is read.
int pass_count(const PatchMatchOptions& options);

/// The most device memory that `patch_match` holds at once, if every result is kept.
std::int64_t patch_match_bytes(std::span<const ViewPlan> views, const PatchMatchOptions& options);

/// Calls `job.solved` for each wanted view, in their order.
void patch_match(Context& context, const PatchMatchJob& job);

}  // namespace vergence::multiview
