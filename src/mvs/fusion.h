// Merges finished maps into points, a view at a time.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vergence/mvs.h"

namespace vergence::multiview {

/// Images of one size, on the context's device. A view whose depth is empty takes no part.
struct FusionView {
  /// Of the maps.
  Camera camera;
  /// A depth that is not finite and positive counts as none.
  Image<float> depth;
  /// Three interleaved channels, as in `ViewMaps`.
  Image<float> normals;
  /// From `packed_colours`.
  Image<std::uint32_t> colours;
  /// Pixels where it is 0 are skipped. It may be empty.
  Image<std::uint8_t> mask{};
  /// The views that may see the same surfaces, best first, and at most `max_fused_views`.
  std::vector<int> neighbours{};
};

/// Throws InvalidArgument for an option that is out of range.
void check_options(const FusionOptions& options);

/// An image, as `MvsView::image`, resampled to `size`. Each pixel has its red, green, blue and grey.
Image<std::uint32_t> packed_colours(Context& context, ImageView image, const Shape& size);

/// Maps of any size, shrunk to `size` without mixing surfaces.
ViewMaps shrunk_maps(Context& context, const ViewMaps& maps, const Shape& size);

/// Adds each view to its neighbours' lists, where there is room. A pair that is not mutual makes its points
/// twice.
void make_neighbours_mutual(std::span<FusionView> views);

/// The points that `views[owner]` owns, on the context's device, in the order of its pixels. Their view
/// indices are positions in `views`, the owner's first. Adds the owner's pixels to `rejections`.
PointCloud fuse_view(Context& context, std::span<const FusionView> views, int owner,
                     const FusionOptions& options, Rejections& rejections);

/// The clouds one after another, in `memory`.
PointCloud concatenate(Context& context, std::span<const PointCloud> clouds, Memory memory = Memory::device);

}  // namespace vergence::multiview
