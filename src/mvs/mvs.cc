// Multi-view stereo on views in memory: fills in the defaults, solves and fuses.
#include "vergence/mvs.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/require_memory.h"
#include "mvs/fusion.h"
#include "mvs/geometry.h"
#include "mvs/patch_match.h"
#include "mvs/pyramid.h"
#include "vergence/error.h"

namespace vergence {
namespace {

namespace mv = multiview;

constexpr int default_source_count = 12;

std::vector<mv::ViewPlan> plan_views(std::span<const MvsView> views, std::span<const Camera> cameras) {
  std::vector<mv::ViewPlan> plans;
  for (int i = 0; i < std::ssize(views); ++i) {
    const MvsView& view = views[i];
    mv::ViewPlan plan{view.camera, view.image.shape,
                      view.sources ? *view.sources : mv::likely_neighbours(cameras, i, default_source_count)};
    // The solver names a source that is no view.
    std::vector<int> known = plan.sources;
    std::erase_if(known, [&](int source) { return source < 0 || source >= std::ssize(views); });
    plan.depth_range = view.depth_range.value_or(mv::measurable_range(cameras, i, plan.size, known));
    plans.push_back(std::move(plan));
  }
  return plans;
}

/// Its sources, and then any other view that may overlap it.
std::vector<int> fusion_neighbours(const mv::ViewPlan& plan, std::span<const Camera> cameras, int view) {
  std::vector<int> neighbours = plan.sources;
  for (const int other : mv::likely_neighbours(cameras, view, max_fused_views)) {
    if (neighbours.size() < max_fused_views && !std::ranges::contains(neighbours, other))
      neighbours.push_back(other);
  }
  return neighbours;
}

ViewMaps maps_without_depths(Context& context, const mv::ViewPlan& plan, const PatchMatchOptions& options) {
  const Shape size = mv::map_size(plan.size, options.max_image_size);
  const auto filled = [&](std::int64_t channels, float value) {
    const Shape shape{size.width, size.height, channels};
    const std::vector<float> row(size.width * channels, value);
    ImageView rows = view_of(row.data(), shape);
    rows.strides.row = 0;
    Image<float> image(context, shape, {Memory::result});
    copy(context, rows, image);
    return image;
  };
  return {filled(1, std::numeric_limits<float>::quiet_NaN()), filled(3, 0),
          mv::resampled(plan.camera, plan.size, size).intrinsics};
}

}  // namespace

MvsResult mvs(Context& context, std::span<const MvsView> views, const MvsOptions& options) {
  if (views.size() < 2)
    throw InvalidArgument(fmt::format("mvs: there must be at least 2 views, not {}", views.size()));
  mv::check_options(options.patch_match);
  mv::check_options(options.fusion);
  const int count = static_cast<int>(views.size());
  std::vector<Camera> cameras;
  for (int i = 0; i < count; ++i) {
    mv::check_picture(context, views[i].image, fmt::format("mvs: the image of view {}", i));
    mv::check_camera(views[i].camera, fmt::format("mvs: view {}", i));
    cameras.push_back(views[i].camera);
  }
  const std::vector<mv::ViewPlan> plans = plan_views(views, cameras);
  require_memory(context, mv::patch_match_bytes(plans, options.patch_match),
                 fmt::format("mvs: a set of {} views, which max_image_size can shrink,", count));

  MvsResult result;
  std::vector<mv::FusionView> fused(count);
  mv::PatchMatchJob job{plans,
                        options.patch_match,
                        {},
                        [&](int view) { return views[view].image; },
                        [&](int view, mv::SolvedView solved) {
                          fused[view] = {{solved.maps.intrinsics, cameras[view].pose},
                                         std::move(solved.maps.depth),
                                         std::move(solved.maps.normals),
                                         {}};
                          result.rejections += solved.rejections;
                        }};
  for (int i = 0; i < count; ++i) {
    if (!plans[i].sources.empty()) job.wanted.push_back(i);
  }
  mv::patch_match(context, job);

  for (const int view : job.wanted) {
    fused[view].colours = mv::packed_colours(context, views[view].image, fused[view].depth.shape());
    fused[view].neighbours = fusion_neighbours(plans[view], cameras, view);
  }
  mv::make_neighbours_mutual(fused);
  std::vector<PointCloud> clouds;
  clouds.reserve(job.wanted.size());
  for (const int view : job.wanted)
    clouds.push_back(mv::fuse_view(context, fused, view, options.fusion, result.rejections));
  result.cloud = mv::concatenate(context, clouds, Memory::result);
  for (int i = 0; i < count; ++i) {
    mv::FusionView& view = fused[i];
    result.maps.push_back(
        plans[i].sources.empty()
            ? maps_without_depths(context, plans[i], options.patch_match)
            : ViewMaps{std::move(view.depth), std::move(view.normals), view.camera.intrinsics});
  }
  return result;
}

}  // namespace vergence
