#include "dense/cloud_stage.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/sizes.h"
#include "dense/batches.h"
#include "dense/map_files.h"
#include "dense/masks.h"
#include "io/colmap_configs.h"
#include "io/colmap_maps.h"
#include "io/file_error.h"
#include "mvs/geometry.h"
#include "mvs/patch_match.h"
#include "vergence/image_io.h"

namespace vergence::reconstruction {
namespace {

// A cloud's size depends on the scene. These are on the generous side of what real ones give.
constexpr std::int64_t pixels_per_point = 4;
constexpr std::int64_t bytes_per_point = 60;
/// With the mask.
constexpr std::int64_t colour_bytes_per_pixel = 5;
/// What the view that is being fused needs besides, as a multiple of its maps.
constexpr std::int64_t scratch_per_map_byte = 6;

template <class T>
Image<T> on_device(Context& context, const Image<T>& source) {
  Image<T> result(context, source.shape());
  copy(context, source, result);
  return result;
}

std::map<int, fs::path> find_masks(const Workspace& workspace, std::span<const int> views,
                                   const std::optional<fs::path>& folder) {
  std::map<int, fs::path> masks;
  if (!folder) return masks;
  std::error_code error;
  if (!fs::is_directory(*folder, error)) {
    throw io::read_error(*folder, error ? error : std::make_error_code(std::errc::not_a_directory));
  }
  for (const int view : views) {
    if (auto mask = find_mask(*folder, workspace.view(view).name)) masks.emplace(view, std::move(*mask));
  }
  return masks;
}

std::vector<fs::path> fusion_inputs(const Workspace& workspace, const std::map<int, fs::path>& masks) {
  std::vector<fs::path> inputs = workspace.inputs();
  inputs.append_range(std::views::values(masks));
  for (int view = 0; view < workspace.view_count(); ++view) {
    for (const MapKind kind : {MapKind::photometric, MapKind::geometric}) {
      const MapPaths paths = workspace.maps(view, kind);
      inputs.insert(inputs.end(), {paths.depth, paths.normals});
    }
  }
  return inputs;
}

/// Whether a float's step exceeds a tenth of the spacing, which is what a pixel covers, at more than a few
/// points.
bool needs_doubles(const PointCloud& cloud, std::span<const multiview::FusionView> views) {
  const std::int64_t stride = 1 + cloud.size() / 10'000;
  std::int64_t samples = 0;
  std::int64_t coarse = 0;
  const std::int32_t* counts = cloud.view_counts.data();
  const std::int32_t* owner = cloud.view_indices.data();
  for (std::int64_t point = 0; point < cloud.size(); owner += counts[point++]) {
    if (point % stride != 0) continue;
    const std::span<const double> xyz(cloud.positions.row(point), 3);
    const auto& [intrinsics, pose] = views[*owner].camera;
    const double depth = std::inner_product(xyz.begin(), xyz.end(), &pose.rotation[6], pose.translation[2]);
    const auto farthest =
        static_cast<float>(std::max({std::abs(xyz[0]), std::abs(xyz[1]), std::abs(xyz[2])}));
    const float step = std::nextafter(farthest, std::numeric_limits<float>::infinity()) - farthest;
    ++samples;
    coarse += step <= 0.1 * depth / intrinsics.fx ? 0 : 1;
  }
  return 100 * coarse > samples;
}

/// The pose that looks most like all the others do.
Pose central_pose(const Workspace& workspace, std::span<const int> views) {
  const auto rotation = [&](int view) -> const auto& { return workspace.view(view).camera.pose.rotation; };
  std::array<double, 9> sum{};
  for (const int view : views) std::ranges::transform(sum, rotation(view), sum.begin(), std::plus());
  const auto likeness = [&](int view) {
    return std::inner_product(sum.begin(), sum.end(), rotation(view).begin(), 0.0);
  };
  return workspace.view(std::ranges::max(views, {}, likeness)).camera.pose;
}

}  // namespace

void check_options(const StereoFusionOptions& options) {
  multiview::check_options(options.fusion);
  multiview::check_options(PatchMatchOptions{.max_image_size = options.max_image_size});
  const WorkspaceCloudOptions& cloud = options.cloud;
  if (cloud.neighbours < 1) {
    throw InvalidArgument(fmt::format("dense: neighbours is {}, but must be at least 1", cloud.neighbours));
  }
  if (cloud.output ? cloud.output->empty() : cloud.format != CloudFormat::ply) {
    throw InvalidArgument("dense: the output has no name, but must name a PLY file or a model's folder");
  }
  if (cloud.preview) check_image_format(*cloud.preview, {ElementType::u8, {1, 1, 3}});
}

std::vector<int> views_to_fuse(const Workspace& workspace) {
  const fs::path config = workspace.fusion_config();
  if (io::is_present(config)) return io::read_fusion_config(config, workspace.model().views);
  return std::views::iota(0, workspace.view_count()) | std::ranges::to<std::vector>();
}

MapSizes stored_map_sizes(const Context& context, const Workspace& workspace, std::span<const int> views,
                          MapKind kind) {
  const auto found = load_each(context, views, [&](Context& /*own*/, int view) -> std::optional<Shape> {
    const MapPaths paths = workspace.maps(view, kind);
    if (!io::is_present(paths.depth) || !io::is_present(paths.normals)) return std::nullopt;
    const Shape depth = io::read_map_shape(paths.depth, 1);
    const Shape normals = io::read_map_shape(paths.normals, 3);
    if (normals.width == depth.width && normals.height == depth.height) return depth;
    throw io::read_error(paths.normals, fmt::format("it is {}x{}, but its depth map is {}", normals.width,
                                                    normals.height, to_string(depth)));
  });
  MapSizes sizes;
  for (std::size_t index = 0; index < views.size(); ++index) {
    if (found[index]) sizes.emplace(views[index], *found[index]);
  }
  if (!sizes.empty()) return sizes;
  throw IoError(
      fmt::format("dense: no view has {} depth and normal maps, such as '{}'; patch_match_stereo makes them",
                  name_of(kind), workspace.maps(views.front(), kind).depth.string()),
      std::make_error_code(std::errc::no_such_file_or_directory));
}

CloudStage::CloudStage(Context& context, const Workspace& workspace, MapSizes sizes,
                       const StereoFusionOptions& options, const Progress& progress)
    : context_(context),
      workspace_(workspace),
      options_(options),
      stored_sizes_(std::move(sizes)),
      members_(std::from_range, std::views::keys(stored_sizes_)),
      masks_(find_masks(workspace, members_, options.cloud.masks)),
      files_(workspace, options, fusion_inputs(workspace, masks_)),
      views_(workspace.view_count()) {
  if (options.cloud.masks && masks_.empty()) {
    progress.note(fmt::format("'{}' has no mask for any view, such as '{}.png'",
                              options.cloud.masks->string(), workspace.view(members_.front()).name));
  }
  for (int view = 0; view < workspace.view_count(); ++view) views_[view].camera = workspace.view(view).camera;
  for (const int view : members_) {
    views_[view].camera = multiview::resampled(views_[view].camera, workspace.view(view).size, size_of(view));
  }
}

Shape CloudStage::size_of(int view) const {
  return multiview::map_size(stored_sizes_.at(view), options_.max_image_size);
}

std::int64_t CloudStage::pixel_count(std::optional<int> max_image_size) const {
  std::int64_t pixels = 0;
  for (const auto& [view, stored] : stored_sizes_) {
    const Shape size = multiview::map_size(stored, max_image_size);
    pixels = saturating_sum({pixels, size.width * size.height});
  }
  return pixels;
}

std::int64_t CloudStage::largest_maps_bytes() const {
  const auto bytes = [](const Shape& size) {
    return saturating_product({size.width, size.height, map_bytes_per_pixel});
  };
  return std::ranges::max(std::views::values(stored_sizes_) | std::views::transform(bytes));
}

std::vector<PlannedFile> CloudStage::planned_files() const {
  return files_.planned_files(pixel_count(options_.max_image_size) / pixels_per_point);
}

MemoryNeed CloudStage::memory_need(int max_image_size) const {
  const std::int64_t pixels = pixel_count(max_image_size);
  const std::int64_t cloud = saturating_product({pixels / pixels_per_point, bytes_per_point});
  const std::int64_t scratch =
      saturating_product({pixels / std::ssize(members_), map_bytes_per_pixel, scratch_per_map_byte});
  const std::int64_t maps = saturating_product({pixels, map_bytes_per_pixel});
  return {saturating_sum({maps, colour_bytes(max_image_size), cloud, scratch}), cloud};
}

std::int64_t CloudStage::colour_bytes(int max_image_size) const {
  return saturating_product({pixel_count(max_image_size), colour_bytes_per_pixel});
}

std::int64_t CloudStage::reading_bytes() const {
  const std::int64_t view_bytes = largest_maps_bytes();
  return view_bytes * std::min<std::int64_t>(batch_size(context_, view_bytes), std::ssize(members_));
}

void CloudStage::add_colours(int view, ImageView image) {
  if (stored_sizes_.contains(view))
    views_[view].colours = multiview::packed_colours(context_, image, size_of(view));
}

void CloudStage::read_masks() {
  const auto read = [&](Context& own, int view) { return read_mask(own, masks_.at(view), size_of(view)); };
  const auto use = [&](int view, const Image<std::uint8_t>& mask) {
    views_[view].mask = on_device(context_, mask);
  };
  load_in_batches(context_, std::views::keys(masks_) | std::ranges::to<std::vector>(), largest_maps_bytes(),
                  read, use);
}

void CloudStage::read_maps(std::vector<int> views) {
  std::erase_if(views, [&](int view) { return !stored_sizes_.contains(view); });
  const auto read = [&](Context& own, int view) {
    const MapPaths paths = workspace_.maps(view, options_.input);
    ViewMaps maps{io::read_depth_map(own, paths.depth), io::read_normal_map(own, paths.normals), {}};
    const Shape& size = stored_sizes_.at(view);
    if (maps.depth.shape() != size || maps.normals.shape() != Shape{size.width, size.height, 3}) {
      throw io::read_error(paths.depth, "the view's maps changed during the run");
    }
    return maps;
  };
  const auto use = [&](int view, const ViewMaps& maps) {
    const io::SparseView& taken = workspace_.view(view);
    add_maps(view, {on_device(context_, maps.depth), on_device(context_, maps.normals),
                    multiview::resampled(taken.camera, taken.size, maps.depth.shape()).intrinsics});
  };
  load_in_batches(context_, views, largest_maps_bytes(), read, use);
}

void CloudStage::add_maps(int view, ViewMaps maps) {
  if (!stored_sizes_.contains(view)) return;
  if (maps.depth.shape() != size_of(view)) maps = multiview::shrunk_maps(context_, maps, size_of(view));
  views_[view].depth = std::move(maps.depth);
  views_[view].normals = std::move(maps.normals);
}

PointCloud CloudStage::fuse(const Overlaps& overlaps, Progress& progress, Rejections& rejections) {
  progress.begin(DenseStage::fusion);
  parallel_for(context_, std::ssize(members_), [&](std::int64_t begin, std::int64_t end) {
    for (const int view : std::span(members_).subspan(begin, end - begin)) {
      views_[view].neighbours =
          overlaps.neighbours(view, members_, std::min(options_.cloud.neighbours, max_fused_views));
    }
  });
  multiview::make_neighbours_mutual(views_);
  std::vector<PointCloud> parts;
  for (const int view : members_) {
    parts.push_back(multiview::fuse_view(context_, views_, view, options_.fusion, rejections));
    progress.advance(static_cast<double>(parts.size()) / static_cast<double>(members_.size()));
  }
  for (multiview::FusionView& view : views_) view = {view.camera, {}, {}, {}};
  return multiview::concatenate(context_, parts, Memory::host);
}

void CloudStage::write(const PointCloud& cloud, const Progress& progress, DenseResult& result) const {
  result.points = cloud.size();
  result.cloud = files_.path();
  result.double_coordinates = options_.cloud.format == CloudFormat::ply && needs_doubles(cloud, views_);
  if (result.double_coordinates) {
    progress.note(
        "writing double coordinates: this far from the origin, floats are too coarse for the points' "
        "spacing");
  }
  files_.write(context_, cloud, result.double_coordinates, central_pose(workspace_, members_));
}

}  // namespace vergence::reconstruction
