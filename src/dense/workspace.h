// Where things are in an undistorted COLMAP workspace.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "io/sparse_model.h"
#include "vergence/dense.h"

namespace vergence::reconstruction {

namespace fs = std::filesystem;

/// "photometric" or "geometric".
std::string_view name_of(MapKind kind);

/// The kind of the finished maps that these options give.
MapKind kind_made_with(const PatchMatchOptions& options);

struct MapPaths {
  fs::path depth;
  fs::path normals;
  fs::path graph;
  fs::path record;
};

class Workspace {
 public:
  /// Reads the sparse model.
  explicit Workspace(fs::path root);

  const io::SparseModel& model() const { return model_; }
  int view_count() const { return static_cast<int>(model_.views.size()); }
  const io::SparseView& view(int index) const { return model_.views[index]; }

  fs::path image(int index) const { return root_ / "images" / view(index).name; }
  MapPaths maps(int index, MapKind kind) const;
  fs::path patch_match_config() const { return root_ / "stereo/patch-match.cfg"; }
  fs::path fusion_config() const { return root_ / "stereo/fusion.cfg"; }
  fs::path default_cloud() const { return root_ / "fused.ply"; }
  fs::path default_cloud_record() const { return root_ / "stereo/records/fused.ply.txt"; }

  /// The images, the model and the configurations, which no output may replace.
  std::vector<fs::path> inputs() const;

 private:
  fs::path root_;
  io::SparseModel model_;
};

/// Makes the folders that lead to `file`.
void make_folder_for(const fs::path& file);

/// Such as "'a'", or "'a' and 2 more".
std::string first_of(const std::vector<fs::path>& files);

}  // namespace vergence::reconstruction
