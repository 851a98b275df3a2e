// patch_match_stereo and stereo_fusion, with COLMAP's flags.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <string>

#include "colmap_flags.h"
#include "commands.h"
#include "io/colmap_configs.h"
#include "workspace_job.h"

namespace vergence::cli {
namespace {

/// What both commands have.
struct ColmapCommand {
  ColmapCommand(CLI::App& command, const std::string& section) : flags(command, section) {
    flags.require("workspace_path", "What 'colmap image_undistorter' made",
                  [this](const FlagValue& value) { workspace = value.text; });
    flags.honour("workspace_format", "COLMAP; PMVS is refused", [](const FlagValue& value) {
      if (value.one_of({"COLMAP", "PMVS"}) == "COLMAP") return;
      throw value.must_be(
          "COLMAP: PMVS workspaces are not supported; run 'colmap image_undistorter' with '--output_type "
          "COLMAP'");
    });
    flags.honour(".num_threads", "As --threads; -1 is all", [this](const FlagValue& value) {
      const std::optional<int> threads = value.positive_integer();
      if (!common.threads) common.threads = threads;
    });
    flags.accept({"pmvs_option_name", "log_to_stderr", "log_level", "log_target", "log_path", "log_severity",
                  "log_color", ".cache_size"});
    common.add_to(command);
  }

  void apply_flags() const {
    const std::vector<std::string> unused = flags.apply();
    if (!unused.empty())
      common.note(fmt::format("ignoring what tunes only COLMAP: {}", fmt::join(unused, ", ")));
  }

  ColmapFlags flags;
  CommonOptions common;
  std::string workspace;
};

ColmapFlags::Setter store(bool& target) {
  return [&target](const FlagValue& value) { target = value.boolean(); };
}

ColmapFlags::Setter store(int& target) {
  return [&target](const FlagValue& value) { target = value.integer(); };
}

ColmapFlags::Setter store(double& target) {
  return [&target](const FlagValue& value) { target = value.real(); };
}

ColmapFlags::Setter store(std::optional<int>& target) {
  return [&target](const FlagValue& value) { target = value.positive_integer(); };
}

ColmapFlags::Setter store(std::optional<double>& target) {
  return [&target](const FlagValue& value) {
    if (value.real() > 0) target = value.real();
  };
}

ColmapFlags::Setter store(std::optional<std::filesystem::path>& target) {
  return [&target](const FlagValue& value) { target = value.text; };
}

/// A script that names a GPU still runs on a machine that has none, and --device wins.
void use_gpu_index(CommonOptions& common, const FlagValue& value) {
  std::vector<int> indices;
  for (const std::string& word : CLI::detail::split(value.text, ',')) {
    const std::optional<int> index = parse_number<int>(CLI::detail::trim_copy(word));
    if (!index || *index < -1) throw value.must_be("-1, or GPU numbers with commas between them");
    indices.push_back(*index);
  }
  if (common.device || indices.front() == -1) return;
  if (const GpuList list = list_gpus(); list.gpus.empty()) {
    common.note(fmt::format("not using the GPU: {}", list.why_none));
    common.device = Device::cpu();
    return;
  }
  common.device = Device::cuda(indices.front());
  if (std::ranges::count(indices, indices.front()) < std::ssize(indices)) {
    common.note(fmt::format("using only the first GPU of --{}", value.name));
  }
}

struct PatchMatchCommand : ColmapCommand {
  explicit PatchMatchCommand(CLI::App& command) : ColmapCommand(command, "PatchMatchStereo") {
    WorkspaceMapOptions& maps = options.maps;
    flags.honour("config_path", "In place of stereo/patch-match.cfg", store(maps.config));
    for (const char* name : {"random_seed", "default_random_seed"}) {
      flags.honour(name, "Seeds the search", [this](const FlagValue& value) {
        options.patch_match.seed = value.positive_integer().value_or(0);
      });
    }
    flags.honour(".max_image_size", "The longest side of a map", store(options.patch_match.max_image_size));
    flags.honour(".gpu_index", "As --device cuda:N; -1 is auto",
                 [this](const FlagValue& value) { use_gpu_index(common, value); });
    flags.honour(".depth_min", "The nearest depth; -1 takes the sparse points'", store(maps.min_depth));
    flags.honour(".depth_max", "The farthest depth; -1 takes the sparse points'", store(maps.max_depth));
    flags.honour(".min_triangulation_angle", "For choosing sources, in degrees",
                 store(maps.min_source_angle));
    flags.honour(".geom_consistency", "Also make geometric maps",
                 store(options.patch_match.geometric_consistency));
    flags.honour(".filter", "Drop the depths that fail the next four tests", store(filters));
    flags.honour(".filter_min_ncc", "The least correlation", store(filter.min_correlation));
    flags.honour(".filter_min_triangulation_angle", "In degrees", store(filter.min_triangulation_angle));
    flags.honour(".filter_min_num_consistent", "The fewest agreeing sources",
                 store(filter.min_agreeing_sources));
    flags.honour(".filter_geom_consistency_max_cost", "The greatest reprojection error, in pixels",
                 store(filter.max_reprojection_error));
    flags.honour(".allow_missing_files", "Skip views whose image is missing",
                 store(maps.allow_missing_images));
    flags.honour(".write_consistency_graph", "Write each pixel's agreeing sources",
                 store(maps.write_consistency_graphs));
    flags.accept({".window_radius", ".window_step", ".sigma_spatial", ".sigma_color", ".num_samples",
                  ".ncc_sigma", ".incident_angle_sigma", ".num_iterations", ".geom_consistency_regularizer",
                  ".geom_consistency_max_cost"});
    add_preset(command, options.patch_match.preset);
    command.add_flag("--overwrite", options.overwrite, "Replace another program's maps");
  }

  void run() {
    apply_flags();
    options.patch_match.filter = filters ? std::optional(filter) : std::nullopt;
    options.maps.write_photometric = true;
    const auto call = [this](Context& context, const DenseCallbacks& callbacks) {
      return patch_match_stereo(context, workspace, options, callbacks);
    };
    run_workspace_job(common,
                      {workspace, options.patch_match.preset, options.patch_match.max_image_size, call});
  }

  PatchMatchStereoOptions options;
  bool filters = true;
  DepthFilter filter;
};

struct FusionCommand : ColmapCommand {
  explicit FusionCommand(CLI::App& command) : ColmapCommand(command, "StereoFusion") {
    FusionOptions& fusion = options.fusion;
    flags.require("output_path", "The PLY file, or the model's folder", store(options.cloud.output));
    flags.honour("input_type", "geometric or photometric", [this](const FlagValue& value) {
      const bool is_geometric = value.one_of({"geometric", "photometric"}) == "geometric";
      options.input = is_geometric ? MapKind::geometric : MapKind::photometric;
    });
    flags.honour("output_type", "PLY, BIN or TXT", [this](const FlagValue& value) {
      using enum CloudFormat;
      const std::string_view type = value.one_of({"PLY", "BIN", "TXT"});
      options.cloud.format = type == "PLY" ? ply : type == "BIN" ? binary_model : text_model;
    });
    flags.honour("bbox_path", "A file with the least x y z, then the greatest",
                 [&fusion](const FlagValue& value) { fusion.box = io::read_box(value.text); });
    flags.honour(".mask_path", "A folder of <image name>.png; black is skipped", store(options.cloud.masks));
    flags.honour(".max_image_size", "Shrink the maps to this longest side", store(options.max_image_size));
    flags.honour(".min_num_pixels", "The fewest pixels that make a point", [&fusion](const FlagValue& value) {
      fusion.min_pixels = value.integer();
      if (fusion.min_pixels <= 1) fusion.min_views = 1;
    });
    flags.honour(".max_num_pixels", "The most views that are merged into a point", store(fusion.max_views));
    flags.honour(".max_reproj_error", "In pixels", store(fusion.max_reprojection_error));
    flags.honour(".max_depth_error", "As a share of the depth", store(fusion.max_depth_error));
    flags.honour(".max_normal_error", "In degrees", store(fusion.max_normal_error));
    flags.honour(".check_num_images", "How many views each picks to be compared with",
                 store(options.cloud.neighbours));
    flags.accept({"random_seed", "default_random_seed", ".max_traversal_depth", ".use_cache"});
    add_min_views(command, [this](int value) { min_views = value; });
    add_optional_file(command, "--preview", options.cloud.preview, "A picture of the cloud");
  }

  void run() {
    apply_flags();
    options.fusion.min_views = min_views.value_or(options.fusion.min_views);
    const auto call = [this](Context& context, const DenseCallbacks& callbacks) {
      return stereo_fusion(context, workspace, options, callbacks);
    };
    run_workspace_job(common, {workspace, std::nullopt, options.max_image_size, call});
  }

  StereoFusionOptions options;
  std::optional<int> min_views;
};

template <class Command>
void add_colmap_command(CLI::App& app, const std::string& name, const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([state = std::make_shared<Command>(command)] { state->run(); });
}

}  // namespace

void add_colmap_commands(CLI::App& app) {
  add_colmap_command<PatchMatchCommand>(app, "patch_match_stereo",
                                        "Make a workspace's maps, with COLMAP's flags");
  add_colmap_command<FusionCommand>(app, "stereo_fusion",
                                    "Fuse a workspace's maps into a cloud, with COLMAP's flags");
}

}  // namespace vergence::cli
