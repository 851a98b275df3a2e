#include "vergence/dense.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/sizes.h"
#include "dense/cloud_stage.h"
#include "dense/map_stage.h"
#include "dense/provenance.h"
#include "io/file_error.h"
#include "vergence/error.h"

namespace vergence {
namespace reconstruction {
namespace {

/// The stages that a call asks for, over one workspace. Its constructor makes all the checks.
class Run {
 public:
  /// Either of the options may be null, which leaves its stage out.
  Run(Context& context, const fs::path& root, const PatchMatchStereoOptions* solving,
      const StereoFusionOptions* fusing, const DenseCallbacks& callbacks)
      : context_(context),
        progress_(callbacks, context.device(), solving != nullptr, fusing != nullptr),
        workspace_(root),
        overlaps_(workspace_.model()) {
    if (solving != nullptr) {
      plan_maps(*solving);
      if (fusing != nullptr) {
        plan_fusion_of_our_maps(*fusing);
      } else {
        name_leftover_maps(kind_made_with(solving->patch_match));
      }
    } else {
      plan_fusion_of_stored_maps(*fusing);
    }
    check_disk();
    check_memory();
    if (cloud_) cloud_->prepare();
    if (maps_) maps_->prepare();
  }

  DenseResult run() {
    read();
    if (maps_) {
      maps_->solve(*images_, progress_, [&](int view, ViewMaps maps) {
        if (cloud_) cloud_->add_maps(view, std::move(maps));
      });
      result_.rejections = maps_->rejections();
    }
    images_->release();
    const PointCloud cloud = cloud_ ? cloud_->fuse(overlaps_, progress_, result_.rejections) : PointCloud{};

    progress_.begin(DenseStage::writing);
    if (maps_) maps_->finish();
    if (cloud_) {
      if (cloud.size() == 0) throw Error("dense: the cloud is empty; " + to_string(result_.rejections));
      cloud_->write(cloud, progress_, result_);
    }
    result_.seconds = progress_.finish();
    return result_;
  }

 private:
  void plan_maps(const PatchMatchStereoOptions& options) {
    plan_ = plan_views(context_, workspace_, overlaps_, options.maps);
    images_.emplace(context_, workspace_, plan_.used);
    maps_.emplace(context_, workspace_, plan_, options);
    for (const std::string& note : plan_.notes) progress_.note(note);
    result_.views = static_cast<int>(plan_.wanted.size());
    result_.skipped_views = static_cast<int>(plan_.skipped.size());
    for (const int view : plan_.used) include_side(maps_->size_of(view));
  }

  void name_leftover_maps(MapKind kind) const {
    for (const int view : plan_.skipped) {
      const fs::path depth = workspace_.maps(view, kind).depth;
      if (!io::is_present(depth)) continue;
      progress_.note(fmt::format("'{}' is left from an earlier run; delete it, or stereo_fusion will use it",
                                 depth.string()));
    }
  }

  void plan_fusion_of_our_maps(const StereoFusionOptions& options) {
    MapSizes sizes;
    for (const int view : views_to_fuse(workspace_)) {
      if (std::ranges::binary_search(plan_.wanted, view)) {
        sizes.emplace(view, maps_->size_of(view));
      } else if (!std::ranges::binary_search(plan_.skipped, view)) {
        skip(view, "patch-match.cfg does not list it");
      }
    }
    if (sizes.empty()) {
      throw Error(
          fmt::format("dense: '{}' names no view that gets maps", workspace_.fusion_config().string()));
    }
    cloud_.emplace(context_, workspace_, std::move(sizes), options, progress_);
  }

  void plan_fusion_of_stored_maps(const StereoFusionOptions& options) {
    stored_kind_ = options.input;
    const std::vector<int> listed = views_to_fuse(workspace_);
    const MapSizes sizes = stored_map_sizes(context_, workspace_, listed, options.input);
    images_.emplace(context_, workspace_, std::views::keys(sizes) | std::ranges::to<std::vector>());
    cloud_.emplace(context_, workspace_, sizes, options, progress_);
    for (const int view : listed) {
      if (!sizes.contains(view))
        skip(view, fmt::format("it lacks a {} depth or normal map", name_of(options.input)));
    }
    result_.views = static_cast<int>(sizes.size());
    for (const auto& [view, size] : sizes) include_side(multiview::map_size(size, options.max_image_size));
  }

  void skip(int view, std::string_view reason) {
    ++result_.skipped_views;
    progress_.note(skipping(workspace_.view(view), reason));
  }

  void include_side(const Shape& size) {
    longest_side_ = std::max(longest_side_, static_cast<int>(std::max(size.width, size.height)));
  }

  void check_disk() const {
    std::vector<PlannedFile> files;
    if (maps_) files.append_range(maps_->planned_files());
    if (cloud_) files.append_range(cloud_->planned_files());
    require_disk(files);
  }

  void check_memory() const {
    require_job_memory(context_, longest_side_, [&](int side) -> MemoryNeed {
      const MemoryNeed maps = maps_ ? maps_->memory_need(side) : MemoryNeed{.host = cloud_->reading_bytes()};
      const MemoryNeed fusing = cloud_ ? cloud_->memory_need(side) : MemoryNeed{};
      const std::int64_t waiting = cloud_ ? cloud_->colour_bytes(side) : 0;
      return {std::max(saturating_sum({maps.device, waiting}), fusing.device),
              saturating_sum({maps.host, std::max(images_->peak_bytes(), fusing.host)})};
    });
  }

  void read() {
    const std::vector<int>& views = images_->views();
    for (std::size_t index = 0; index < views.size(); ++index) {
      const ImageView image = images_->pixels(context_, views[index]);
      if (cloud_) cloud_->add_colours(views[index], image);
      progress_.advance(static_cast<double>(index) / static_cast<double>(views.size()));
    }
    const std::vector<int> stored = maps_ ? maps_->find_reusable(images_->digests()) : views;
    if (maps_) result_.reused_views = static_cast<int>(stored.size());
    if (!cloud_) return;
    if (!maps_) check_records(stored);
    cloud_->read_masks();
    cloud_->read_maps(stored);
  }

  /// Another program's maps are taken on trust, but our own say what they were made from.
  void check_records(std::span<const int> views) {
    const auto found = load_each(context_, views, [&](Context& /*own*/, int view) {
      return inspect_maps(workspace_.maps(view, stored_kind_), false);
    });
    for (const auto& [view, stored] : std::views::zip(views, found)) {
      const Record& record = stored.record;
      if (!stored.is_whole || record.made_from.empty()) continue;
      if (!record.made_from.contains(
              photograph_lines(workspace_.view(view).camera, images_->digests()[view]))) {
        throw Error(fmt::format(
            "dense: the {} maps of '{}' were made from another image or camera than the workspace "
            "now has; make them again with patch_match_stereo",
            name_of(stored_kind_), workspace_.view(view).name));
      }
      result_.rejections += record.rejections;
    }
  }

  Context& context_;
  Progress progress_;
  Workspace workspace_;
  Overlaps overlaps_;
  Plan plan_;
  std::optional<Images> images_;
  std::optional<MapStage> maps_;
  std::optional<CloudStage> cloud_;
  MapKind stored_kind_ = MapKind::geometric;
  int longest_side_ = 0;
  DenseResult result_;
};

DenseResult run_stages(Context& context, const fs::path& root, const PatchMatchStereoOptions* solving,
                       const StereoFusionOptions* fusing, const DenseCallbacks& callbacks) {
  if (solving != nullptr) {
    multiview::check_options(solving->patch_match);
    check_options(solving->maps);
  }
  if (fusing != nullptr) check_options(*fusing);
  return Run(context, root, solving, fusing, callbacks).run();
}

}  // namespace
}  // namespace reconstruction

DenseResult dense(Context& context, const std::filesystem::path& workspace, const DenseOptions& options,
                  const DenseCallbacks& callbacks) {
  const PatchMatchStereoOptions solving{options.patch_match, options.maps, options.overwrite};
  const StereoFusionOptions fusing{.fusion = options.fusion,
                                   .cloud = options.cloud,
                                   .input = reconstruction::kind_made_with(options.patch_match),
                                   .overwrite = options.overwrite};
  return reconstruction::run_stages(context, workspace, &solving, &fusing, callbacks);
}

DenseResult patch_match_stereo(Context& context, const std::filesystem::path& workspace,
                               const PatchMatchStereoOptions& options, const DenseCallbacks& callbacks) {
  return reconstruction::run_stages(context, workspace, &options, nullptr, callbacks);
}

DenseResult stereo_fusion(Context& context, const std::filesystem::path& workspace,
                          const StereoFusionOptions& options, const DenseCallbacks& callbacks) {
  return reconstruction::run_stages(context, workspace, nullptr, &options, callbacks);
}

}  // namespace vergence
