// Fuses the maps of a workspace, from memory or from its files.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "dense/cloud_files.h"
#include "dense/overlaps.h"
#include "dense/progress.h"
#include "mvs/fusion.h"

namespace vergence::reconstruction {

/// The size of the maps of each view that has any.
using MapSizes = std::map<int, Shape>;

/// Throws InvalidArgument for an option that is out of range.
void check_options(const StereoFusionOptions& options);

/// The views that fusion.cfg names, or without it all, rising.
std::vector<int> views_to_fuse(const Workspace& workspace);

/// From the headers of the maps that those of `views` have on disk. Throws if none has any.
MapSizes stored_map_sizes(const Context& context, const Workspace& workspace, std::span<const int> views,
                          MapKind kind);

/// Its functions are called in this order. What it is given must outlive it.
class CloudStage {
 public:
  /// Checks the outputs, and finds the masks.
  CloudStage(Context& context, const Workspace& workspace, MapSizes sizes, const StereoFusionOptions& options,
             const Progress& progress);

  std::vector<PlannedFile> planned_files() const;
  MemoryNeed memory_need(int max_image_size) const;
  /// The device memory that it holds while the maps are still being made.
  std::int64_t colour_bytes(int max_image_size) const;
  /// The host memory that `read_maps` holds.
  std::int64_t reading_bytes() const;
  void prepare() const { files_.prepare(); }

  // These pass over a view that takes no part.
  void add_colours(int view, ImageView image);
  void read_masks();
  void read_maps(std::vector<int> views);
  void add_maps(int view, ViewMaps maps);

  /// Gives up the maps for a cloud on the host, and adds to `rejections`.
  PointCloud fuse(const Overlaps& overlaps, Progress& progress, Rejections& rejections);

  /// Sets the result's `points`, `cloud` and `double_coordinates`.
  void write(const PointCloud& cloud, const Progress& progress, DenseResult& result) const;

 private:
  Shape size_of(int view) const;
  std::int64_t pixel_count(std::optional<int> max_image_size) const;
  std::int64_t largest_maps_bytes() const;

  Context& context_;
  const Workspace& workspace_;
  const StereoFusionOptions& options_;
  MapSizes stored_sizes_;
  std::vector<int> members_;
  std::map<int, fs::path> masks_;
  CloudFiles files_;
  /// One for each view of the model, so that a point's indices are the model's.
  std::vector<multiview::FusionView> views_;
};

}  // namespace vergence::reconstruction
