#include "vergence/mvs.h"

#include <nanobind/stl/array.h>

#include <algorithm>

#include "bindings.h"
#include "call.h"
#include "mvs_options.h"

namespace vergence::python {
namespace {

using enum ElementType;

constexpr std::array position_types{f32, f64};

/// From the 16 numbers that _cameras.py gives: the intrinsics, the rotation and the translation.
Camera to_camera(nb::handle numbers) {
  const auto values = nb::cast<std::array<double, 16>>(numbers);
  Camera camera{{values[0], values[1], values[2], values[3]}, {}};
  std::copy_n(&values[4], 9, camera.pose.rotation.begin());
  std::copy_n(&values[13], 3, camera.pose.translation.begin());
  return camera;
}

std::vector<int> to_sources(const Argument& sources) {
  std::vector<int> indices;
  for (const nb::handle index : to_items(sources, "a sequence of view indices, or None")) {
    indices.push_back(to_int(sources.item(index)));
  }
  return indices;
}

DepthRange to_depth_range(const Argument& range) {
  const auto [nearest, farthest] = to_pair(range, "a pair, (nearest, farthest), or None", to_double);
  return {nearest, farthest};
}

Image<float> narrowed(Context& context, const Image<double>& positions) {
  const Image<double> wide = to_host(context, positions);
  Image<float> narrow(context, wide.shape(), {Memory::host});
  std::copy_n(wide.data(), wide.width() * wide.height() * wide.channels(), narrow.data());
  return narrow;
}

nb::list adopt_maps(Call& call, std::vector<ViewMaps>& all_maps) {
  nb::list arrays;
  for (auto& [depth, normals, k] : all_maps) {
    const DenseArray depth_form{f32, depth.shape()};
    const DenseArray normals_form{f32, {depth.width(), depth.height(), 3}};
    arrays.append(nb::make_tuple(call.adopt(std::move(depth), depth_form),
                                 call.adopt(std::move(normals), normals_form),
                                 nb::make_tuple(k.fx, k.fy, k.cx, k.cy)));
  }
  return arrays;
}

nb::tuple adopt_cloud(Call& call, PointCloud& cloud, ElementType position_type) {
  const Shape triples{3, cloud.size()};
  const Shape singles{1, cloud.size()};
  const Shape indices{1, cloud.view_indices.height()};
  AnyImage positions;
  call.run([&](Context& context) {
    const bool stays_wide = position_type == f64 || cloud.size() == 0;
    positions = stays_wide ? AnyImage(std::move(cloud.positions)) : narrowed(context, cloud.positions);
  });
  return nb::make_tuple(call.adopt(std::move(positions), {position_type, triples}),
                        call.adopt(std::move(cloud.normals), {f32, triples}),
                        call.adopt(std::move(cloud.colours), {u8, triples}),
                        call.adopt(std::move(cloud.view_counts), {i32, singles, "H"}),
                        call.adopt(std::move(cloud.view_indices), {i32, indices, "H"}));
}

/// The first four arguments are lists with an item for each view.
nb::tuple reconstruct(nb::handle images, nb::handle cameras, nb::handle sources, nb::handle depth_ranges,
                      nb::handle dtype, nb::handle device, nb::handle keywords) {
  std::vector<std::string> names(nb::len(images));  // The call refers to them.
  Call call("mvs", device);
  std::vector<MvsView> views;
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = fmt::format("images[{}]", i);
    views.push_back(
        {call.input(names[i], nb::object(images[i]), photograph), to_camera(nb::object(cameras[i])),
         to_optional(call.argument(fmt::format("sources[{}]", i), nb::object(sources[i])), to_sources),
         to_optional(call.argument(fmt::format("depth_ranges[{}]", i), nb::object(depth_ranges[i])),
                     to_depth_range)});
  }
  if (views.empty()) call.argument("images", images).refuse("is empty, but must have 2 or more images");
  const MvsOptions options = to_mvs_options("mvs", keywords);
  const ElementType position_type = to_element_type(call.argument("dtype", dtype), position_types);
  call.check_result_type(position_type);

  MvsResult result;
  call.run([&](Context& context) { result = mvs(context, views, options); });
  return nb::make_tuple(adopt_maps(call, result.maps), adopt_cloud(call, result.cloud, position_type),
                        counts_of(result.rejections));
}

}  // namespace

void bind_mvs(nb::module_& module) { define(module, "mvs", reconstruct); }

}  // namespace vergence::python
