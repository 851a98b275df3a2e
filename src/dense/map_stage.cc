#include "dense/map_stage.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/sizes.h"
#include "dense/batches.h"
#include "dense/provenance.h"
#include "io/colmap_maps.h"

namespace vergence::reconstruction {
namespace {

/// A graph's size depends on the scene. This allows for four agreeing sources.
constexpr std::int64_t graph_bytes_per_pixel = 28;
constexpr std::int64_t record_bytes = 4096;

std::int64_t largest_maps_bytes(const Plan& plan, std::optional<int> max_image_size) {
  std::int64_t largest = 0;
  for (const int view : plan.wanted) {
    const Shape size = multiview::map_size(plan.views[view].size, max_image_size);
    largest = std::max(largest, saturating_product({size.width, size.height, map_bytes_per_pixel}));
  }
  return largest;
}

}  // namespace

MapStage::MapStage(Context& context, const Workspace& workspace, const Plan& plan,
                   const PatchMatchStereoOptions& options)
    : context_(context),
      workspace_(workspace),
      plan_(plan),
      options_(options),
      writer_(batch_size(context, largest_maps_bytes(plan, options.patch_match.max_image_size))) {
  outputs_.push_back(
      {kind_made_with(options.patch_match), options.maps.write_consistency_graphs, "passes all\n"});
  if (options.maps.write_photometric && options.patch_match.geometric_consistency) {
    outputs_.push_back({MapKind::photometric, false, "passes photometric\n"});
  }
  std::vector<fs::path> foreign;
  for (Output& output : outputs_) {
    output.stored = load_each(context, plan.wanted, [&](Context& /*own*/, int view) {
      return inspect_maps(workspace.maps(view, output.kind), output.with_graph);
    });
    for (const StoredMaps& stored : output.stored) foreign.append_range(stored.foreign);
  }
  if (!foreign.empty() && !options.overwrite) refuse_to_replace(foreign);
}

Shape MapStage::size_of(int view) const {
  return multiview::map_size(plan_.views[view].size, options_.patch_match.max_image_size);
}

std::vector<PlannedFile> MapStage::planned_files() const {
  std::vector<PlannedFile> files;
  for (const Output& output : outputs_) {
    for (const int view : plan_.wanted) {
      const MapPaths paths = workspace_.maps(view, output.kind);
      const Shape size = size_of(view);
      files.push_back({paths.depth, io::map_file_bytes(size)});
      files.push_back({paths.normals, io::map_file_bytes({size.width, size.height, 3})});
      files.push_back({paths.record, record_bytes});
      if (output.with_graph) {
        files.push_back({paths.graph, saturating_product({size.width, size.height, graph_bytes_per_pixel})});
      }
    }
  }
  return files;
}

MemoryNeed MapStage::memory_need(int max_image_size) const {
  PatchMatchOptions trial = options_.patch_match;
  trial.max_image_size = max_image_size;
  const std::int64_t view_bytes = largest_maps_bytes(plan_, max_image_size);
  // One view waits while the others are written.
  const std::int64_t views_on_host = std::min<std::int64_t>(batch_size(context_, view_bytes) + 1,
                                                            std::ssize(plan_.wanted) * std::ssize(outputs_));
  // Views that are not in use are never loaded.
  std::vector<multiview::ViewPlan> loaded(plan_.views.size(), {.camera = {}, .size = {1, 1}});
  for (const int view : plan_.used) loaded[view] = plan_.views[view];
  return {multiview::patch_match_bytes(loaded, trial), saturating_product({view_bytes, views_on_host})};
}

void MapStage::prepare() const {
  std::vector<fs::path> paths;
  for (const PlannedFile& file : planned_files()) paths.push_back(file.path);
  check_distinct_outputs(paths, workspace_.inputs());
  for (const fs::path& path : paths) make_folder_for(path);
  const OutputFiles trial(paths);
}

std::string MapStage::made_from(int view, const Output& output) const {
  const std::string maps = made_from_[view] + output.last_line;
  // Only a graph holds the sources' indices. Its line comes last, so that the maps serve without it too.
  return output.with_graph ? fmt::format("{}sources {}\n", maps, fmt::join(plan_.views[view].sources, " "))
                           : maps;
}

std::vector<int> MapStage::find_reusable(std::span<const Digest> images) {
  made_from_ = provenance(plan_.views, images, options_.patch_match, context_.device().kind);
  std::vector<int> reusable;
  for (std::size_t index = 0; index < plan_.wanted.size(); ++index) {
    const int view = plan_.wanted[index];
    const bool is_current = std::ranges::all_of(outputs_, [&](const Output& output) {
      const StoredMaps& stored = output.stored[index];
      return stored.is_whole && stored.record.made_from.starts_with(made_from(view, output));
    });
    (is_current ? reusable : stale_).push_back(view);
    if (is_current) rejections_ += outputs_.front().stored[index].record.rejections;
  }
  return reusable;
}

MapsToWrite MapStage::on_host(int view, const Output& output, const ViewMaps& maps) {
  return {workspace_.maps(view, output.kind),
          {.made_from = made_from(view, output)},
          to_host(context_, maps.depth),
          to_host(context_, maps.normals)};
}

void MapStage::solve(Images& images, Progress& progress, const std::function<void(int, ViewMaps)>& keep) {
  if (stale_.empty()) return;
  progress.begin(DenseStage::patch_match);
  multiview::PatchMatchJob job;
  job.views = plan_.views;
  job.options = options_.patch_match;
  job.wanted = stale_;
  job.image = [&](int view) { return images.pixels(context_, view); };
  job.progress = [&](double share) { progress.advance(share); };
  job.solved = [&](int view, multiview::SolvedView solved) {
    MapsToWrite maps = on_host(view, outputs_.front(), solved.maps);
    maps.record.rejections = solved.rejections;
    if (outputs_.front().with_graph) {
      maps.agreeing_sources = to_host(context_, solved.agreeing_sources);
      maps.sources = plan_.views[view].sources;
    }
    writer_.write(std::move(maps));
    rejections_ += solved.rejections;
    keep(view, std::move(solved.maps));
  };
  if (outputs_.size() > 1) {
    job.solved_photometric = [&](int view, const ViewMaps& maps) {
      writer_.write(on_host(view, outputs_.back(), maps));
    };
  }
  multiview::patch_match(context_, job);
}

}  // namespace vergence::reconstruction
