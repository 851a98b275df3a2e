// The files that a cloud goes to.
#pragma once

#include <cstdint>
#include <vector>

#include "dense/resources.h"
#include "dense/workspace.h"

namespace vergence::reconstruction {

/// What it is given must outlive it.
class CloudFiles {
 public:
  /// Refuses to replace an input, or another program's cloud that the options do not name.
  CloudFiles(const Workspace& workspace, const StereoFusionOptions& options,
             const std::vector<fs::path>& inputs);

  /// The PLY file, or the model's folder.
  const fs::path& path() const { return path_; }
  std::vector<PlannedFile> planned_files(std::int64_t points) const;

  /// Makes the folders that are ours to make, and checks that the files can be written.
  void prepare() const;

  /// Writes a cloud on the host. A preview looks along `pose`.
  void write(Context& context, const PointCloud& cloud, bool double_coordinates, const Pose& pose) const;

 private:
  /// Without the preview.
  std::vector<fs::path> files() const;
  io::ModelEncoding encoding() const;

  const Workspace& workspace_;
  const WorkspaceCloudOptions& options_;
  fs::path path_;
  /// Only the workspace's own fused.ply has a record, whether or not the options name it.
  bool is_recorded_ = false;
};

}  // namespace vergence::reconstruction
