#include "mvs/fusion.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/interruption.h"
#include "core/rows.h"
#include "core/upload.h"
#include "mvs/geometry.h"
#include "mvs/option_checks.h"
#include "mvs/verdicts.h"

namespace vergence::multiview {
namespace {

PointCloud allocate_cloud(Context& context, std::int64_t points, std::int64_t views, Memory memory) {
  return {{context, {3, points}, {memory}},
          {context, {3, points}, {memory}},
          {context, {3, points}, {memory}},
          {context, {1, points}, {memory}},
          {context, {1, views}, {memory}}};
}

FusedView seen_from(int owner, std::span<const FusionView> views, int index) {
  const FusionView& view = views[index];
  const Pose pose = relative_pose(views[owner].camera.pose, view.camera.pose);
  FusedView fused{plane_of(view.depth),
                  view.normals.data(),
                  view.colours.data(),
                  view.mask.data(),
                  pinhole_of(view.camera.intrinsics),
                  {},
                  {},
                  index,
                  std::ranges::contains(view.neighbours, owner)};
  std::ranges::copy(pose.rotation, fused.rotation.begin());
  std::ranges::copy(pose.translation, fused.translation.begin());
  return fused;
}

PointCloud write_points(Context& context, const Fusion& fusion) {
  const int height = fusion.verdicts.height;
  const Buffer places = context.allocate(sizeof(Place) * fusion.verdicts.width * height);
  Image<int> row_totals(context, {2, height});
  run(context, PlacePoints{fusion, static_cast<Place*>(places.data()), plane_of(row_totals)});
  const Image<int> totals = to_host(context, row_totals);
  std::vector<std::int64_t> before(2 * height + 2);
  for (int i = 0; i < 2 * height; ++i) before[i + 2] = before[i] + totals.data()[i];
  const Buffer of_rows = upload_table(context, before.data(), before.size() * sizeof(before[0]));
  PointCloud cloud = allocate_cloud(context, before[2 * height], before[2 * height + 1], Memory::device);
  run(context, WritePoints{fusion, static_cast<const Place*>(places.data()),
                           static_cast<const std::int64_t*>(of_rows.data()), cloud.positions.data(),
                           cloud.normals.data(), cloud.colours.data(), cloud.view_counts.data(),
                           cloud.view_indices.data()});
  return cloud;
}

}  // namespace

void check_options(const FusionOptions& options) {
  check_between("min_views", options.min_views, 1, max_fused_views + 1);
  check_at_least("min_pixels", options.min_pixels, 0);
  check_at_least("max_views", options.max_views, options.min_views);
  check_at_least("the fusion's max_reprojection_error", options.max_reprojection_error, 0);
  check_at_least("max_depth_error", options.max_depth_error, 0);
  check_between("max_normal_error", options.max_normal_error, 0, 180);
  for (int i = 0; options.box && i < 3; ++i) {
    check_at_least(fmt::format("the box's greatest {}", "xyz"[i]), options.box->greatest[i],
                   options.box->least[i]);
  }
}

ViewMaps shrunk_maps(Context& context, const ViewMaps& maps, const Shape& size) {
  ViewMaps shrunk{{context, {size.width, size.height}},
                  {context, {size.width, size.height, 3}},
                  resampled({maps.intrinsics, {}}, maps.depth.shape(), size).intrinsics};
  run(context, ShrinkMaps{plane_of(maps.depth), plane_of(maps.normals), pinhole_of(maps.intrinsics),
                          plane_of(shrunk.depth), plane_of(shrunk.normals), pinhole_of(shrunk.intrinsics)});
  return shrunk;
}

void make_neighbours_mutual(std::span<FusionView> views) {
  for (int view = 0; view < std::ssize(views); ++view) {
    for (const int other : views[view].neighbours) {
      std::vector<int>& theirs = views[other].neighbours;
      if (theirs.size() < max_fused_views && !std::ranges::contains(theirs, view)) theirs.push_back(view);
    }
  }
}

PointCloud fuse_view(Context& context, std::span<const FusionView> views, int owner,
                     const FusionOptions& options, Rejections& rejections) {
  stop_if_asked(context);
  const FusionView& own = views[owner];
  if (own.depth.width() == 0) return allocate_cloud(context, 0, 0, Memory::device);
  check_between("the number of a view's neighbours", static_cast<double>(own.neighbours.size()), 0,
                max_fused_views);
  std::vector<FusedView> fused{seen_from(owner, views, owner)};
  for (const int index : own.neighbours) {
    if (views[index].depth.width() > 0) fused.push_back(seen_from(owner, views, index));
  }
  const Buffer table = upload_table(context, fused.data(), fused.size() * sizeof(FusedView));
  Image<std::uint8_t> verdicts(context, own.depth.shape());
  const Buffer merged = context.allocate(sizeof(std::uint64_t) * verdicts.width() * verdicts.height());
  const Fusion fusion{
      .views = static_cast<const FusedView*>(table.data()),
      .neighbour_count = static_cast<int>(fused.size()) - 1,
      .to_world = relative_pose(own.camera.pose, {}),
      .min_views = options.min_views,
      .min_pixels = options.min_pixels,
      .max_views = options.max_views,
      .max_reprojection_error = static_cast<float>(options.max_reprojection_error),
      .max_depth_error = static_cast<float>(options.max_depth_error),
      .min_normal_cosine = static_cast<float>(std::cos(options.max_normal_error * std::numbers::pi / 180)),
      .has_box = options.box.has_value(),
      .box = options.box.value_or(Box{}),
      .verdicts = plane_of(verdicts),
      .merged = static_cast<std::uint64_t*>(merged.data())};
  run(context, JudgePixels{fusion});
  rejections += count_rejections(context, verdicts);
  return write_points(context, fusion);
}

PointCloud concatenate(Context& context, std::span<const PointCloud> clouds, Memory memory) {
  std::int64_t points = 0;
  std::int64_t views = 0;
  for (const PointCloud& cloud : clouds) {
    points += cloud.size();
    views += cloud.view_indices.height();
  }
  PointCloud whole = allocate_cloud(context, points, views, memory);
  const auto join = [&](auto member) {
    std::int64_t row = 0;
    for (const PointCloud& cloud : clouds) {
      const AnyImage& part = cloud.*member;
      if (part.height() > 0)
        copy(context, part, (whole.*member).view().region({0, row, part.width(), part.height()}));
      row += part.height();
    }
  };
  join(&PointCloud::positions);
  join(&PointCloud::normals);
  join(&PointCloud::colours);
  join(&PointCloud::view_counts);
  join(&PointCloud::view_indices);
  return whole;
}

}  // namespace vergence::multiview
