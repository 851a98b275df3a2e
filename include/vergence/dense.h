// An undistorted COLMAP workspace to depth maps, normal maps and a cloud. Part of vergence::io.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "vergence/context.h"
#include "vergence/mvs.h"

namespace vergence {

enum class DenseStage : std::uint8_t { reading, patch_match, fusion, writing };

/// "reading", "PatchMatch", "fusion" or "writing".
std::string_view to_string(DenseStage stage);

struct DenseProgress {
  DenseStage stage = DenseStage::reading;
  /// The share of the whole call that is done, from 0 to 1. It never falls.
  double done = 0;
  /// None until enough is done to tell.
  std::optional<double> seconds_left{};
};

/// Both run on the caller's thread, and either may be empty. What they throw ends the call.
struct DenseCallbacks {
  std::function<void(const DenseProgress&)> progress{};
  /// Gets a line for the user, such as the name of a view that is skipped, and why.
  std::function<void(const std::string&)> note{};
};

/// How the views of a workspace get their sources and depth ranges, and which files they get.
struct WorkspaceMapOptions {
  /// The views to solve, and their sources. By default stereo/patch-match.cfg, or without it every view.
  std::optional<std::filesystem::path> config{};
  /// Each replaces that end of the range which a view's sparse points give.
  std::optional<double> min_depth{};
  std::optional<double> max_depth{};
  /// A source is chosen only if a quarter of the points that it shares reach this angle, in degrees.
  double min_source_angle = 1;
  /// Skip the views whose image is missing, instead of failing.
  bool allow_missing_images = false;
  /// Also write the unfiltered maps from before the geometric passes.
  bool write_photometric = false;
  bool write_consistency_graphs = false;
};

/// `ply` also writes the views of each point to a .vis file. The others are COLMAP's sparse models.
enum class CloudFormat : std::uint8_t { ply, binary_model, text_model };

/// Which pixels of a workspace are fused, and where the cloud goes.
struct WorkspaceCloudOptions {
  /// A file, or a model's folder. It is simply replaced. By default fused.ply in the workspace.
  std::optional<std::filesystem::path> output{};
  CloudFormat format = CloudFormat::ply;
  /// A picture of the cloud, in the format that its extension names.
  std::optional<std::filesystem::path> preview{};
  /// A folder with `<image name>.png` for each view that has a mask. Pixels where it is 0 are skipped.
  std::optional<std::filesystem::path> masks{};
  /// The most views that each is compared with. More than `max_fused_views` count as that many.
  int neighbours = 50;
};

struct DenseOptions {
  PatchMatchOptions patch_match{};
  FusionOptions fusion{};
  WorkspaceMapOptions maps{};
  WorkspaceCloudOptions cloud{};
  /// Replace another program's maps, and its fused.ply in the workspace.
  bool overwrite = false;
};

struct PatchMatchStereoOptions {
  PatchMatchOptions patch_match{};
  WorkspaceMapOptions maps{};
  /// Replace another program's maps.
  bool overwrite = false;
};

/// Whether maps were made with `PatchMatchOptions::geometric_consistency`. It is part of their file names.
enum class MapKind : std::uint8_t { photometric, geometric };

struct StereoFusionOptions {
  FusionOptions fusion{};
  WorkspaceCloudOptions cloud{};
  MapKind input = MapKind::geometric;
  /// Maps are shrunk until their longer side has at most this many pixels.
  std::optional<int> max_image_size{};
  /// Replace another program's fused.ply in the workspace.
  bool overwrite = false;
};

/// Maps are written during the other stages, so `writing` is only what is left after them.
struct DenseSeconds {
  double reading = 0;
  double patch_match = 0;
  double fusion = 0;
  double writing = 0;
};

struct DenseResult {
  /// How many views have maps.
  int views = 0;
  /// How many of those had them from an earlier run.
  int reused_views = 0;
  /// How many have none. A note names each.
  int skipped_views = 0;
  std::int64_t points = 0;
  /// Where the cloud is. Empty if there was no fusion.
  std::filesystem::path cloud;
  /// Whether the PLY file has doubles, because floats would be too coarse so far from the origin.
  bool double_coordinates = false;
  Rejections rejections;
  DenseSeconds seconds;
};

/// Makes the maps that the workspace lacks or that are stale, and fuses them. An empty cloud is an Error, and
/// another program's file in the way is an IoError with the code `file_exists`.
DenseResult dense(Context& context, const std::filesystem::path& workspace, const DenseOptions& options = {},
                  const DenseCallbacks& callbacks = {});

/// The first half of `dense`: the maps.
DenseResult patch_match_stereo(Context& context, const std::filesystem::path& workspace,
                               const PatchMatchStereoOptions& options = {},
                               const DenseCallbacks& callbacks = {});

/// The second half of `dense`: a cloud from the workspace's maps, whichever program made them.
DenseResult stereo_fusion(Context& context, const std::filesystem::path& workspace,
                          const StereoFusionOptions& options = {}, const DenseCallbacks& callbacks = {});

/// The pixels of all the maps that a workspace can have, which the time and the memory of a job grow with.
std::int64_t workspace_pixels(const std::filesystem::path& workspace, std::optional<int> max_image_size = {});

}  // namespace vergence
