// Makes the maps that a workspace lacks.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "dense/images.h"
#include "dense/map_files.h"
#include "dense/plan.h"
#include "dense/progress.h"
#include "dense/resources.h"

namespace vergence::reconstruction {

/// Its functions are called in this order. What it is given must outlive it.
class MapStage {
 public:
  /// Looks at what is there, and refuses to replace another program's maps.
  MapStage(Context& context, const Workspace& workspace, const Plan& plan,
           const PatchMatchStereoOptions& options);

  /// Of the view's maps.
  Shape size_of(int view) const;
  std::vector<PlannedFile> planned_files() const;
  MemoryNeed memory_need(int max_image_size) const;

  /// Makes the folders, and checks that the files can be written.
  void prepare() const;

  /// Returns the views whose stored maps are current, given the digest of each image in use.
  std::vector<int> find_reusable(std::span<const Digest> images);

  /// Makes the others' maps and starts to write them. `keep` gets them on the device.
  void solve(Images& images, Progress& progress, const std::function<void(int view, ViewMaps)>& keep);

  /// Waits for the writing.
  void finish() { writer_.finish(); }

  /// Of all the wanted views, reused or not.
  const Rejections& rejections() const { return rejections_; }

 private:
  /// A set of files that each wanted view gets.
  struct Output {
    MapKind kind;
    bool with_graph;
    /// Ends the records' `made_from`, to tell unfinished maps from finished ones of the same kind.
    std::string last_line;
    std::vector<StoredMaps> stored{};  ///< In the order of the wanted views.
  };

  std::string made_from(int view, const Output& output) const;
  MapsToWrite on_host(int view, const Output& output, const ViewMaps& maps);

  Context& context_;
  const Workspace& workspace_;
  const Plan& plan_;
  const PatchMatchStereoOptions& options_;
  /// The finished maps, and then any from before the geometric passes.
  std::vector<Output> outputs_;
  std::vector<std::string> made_from_;
  std::vector<int> stale_;
  Rejections rejections_;
  MapWriter writer_;
};

}  // namespace vergence::reconstruction
