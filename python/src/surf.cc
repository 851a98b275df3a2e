#include "vergence/surf.h"

#include <nanobind/stl/string.h>

#include <algorithm>
#include <array>

#include "bindings.h"
#include "rows.h"
#include "vergence/preview.h"

namespace vergence::python {
namespace {

using enum ElementType;

constexpr std::array only_bytes{u8};
constexpr Accepted byte_mask{only_bytes, 2, 2, 1, "(H, W)"};

/// The last is left out by detection alone.
constexpr std::array<Field, 8> keypoint_fields(std::int64_t length) {
  return {fields::xy,
          fields::size,
          fields::angle,
          Field{"response", f32},
          Field{"covariance", f32, 4, true},
          fields::octave,
          fields::sign,
          fields::descriptors(length)};
}

/// An option that the caller left out keeps the library's default.
DetectOptions to_detect_options(Call& call, const Shape& image, nb::handle max_keypoints,
                                nb::handle keywords) {
  DetectOptions options{.max_keypoints = to_int(call.argument("max_keypoints", max_keypoints))};
  for (const auto& [key, value] : nb::borrow<nb::dict>(keywords)) {
    const std::string_view name = to_text(call.argument("a keyword", key));
    const Argument option = call.argument(name, value);
    if (name == "threshold") {
      options.threshold = to_float(option);
    } else if (name == "octaves") {
      options.octaves = to_int(option);
    } else if (name == "intervals") {
      options.intervals = to_int(option);
    } else if (name == "first_size") {
      options.first_size = to_int(option);
    } else if (name == "step") {
      options.step = to_int(option);
    } else if (name == "edge_weight") {
      options.edge_weight = to_float(option);
    } else if (name == "noise") {
      options.noise = to_optional(option, to_float);
    } else if (name == "grid") {
      std::tie(options.grid.columns, options.grid.rows) = to_pair(option, "a pair, (columns, rows)", to_int);
    } else if (name != "mask") {
      option.refuse<InvalidType>("is not an option; help(vergence.DetectOptions) lists them");
    } else if (!value.is_none()) {
      options.mask = call.input(name, value, byte_mask);
      if (const Shape& mask = options.mask->shape; mask != Shape{image.width, image.height}) {
        option.refuse("has shape ({}, {}), but must have ({}, {}), as the image has", mask.height, mask.width,
                      image.height, image.width);
      }
    }
  }
  check_surf({.detect = options});
  // Results have a row for each keypoint allowed, and no image has as many as it has pixels.
  options.max_keypoints =
      static_cast<int>(std::min<std::int64_t>(options.max_keypoints, image.width * image.height));
  return options;
}

Orientation to_orientation(const Argument& name) {
  return to_choice<Orientation>(
      name, {{"full", Orientation::full}, {"fast", Orientation::fast}, {"upright", Orientation::upright}});
}

DescribeOptions to_describe_options(const Call& call, nb::handle length, nb::handle weighted) {
  return {to_int(call.argument("length", length)), to_bool(call.argument("weighted", weighted))};
}

ValueRange to_value_range(const Argument& range) {
  const auto [low, high] = to_pair(range, "a pair, (low, high), or None", to_double);
  return {low, high};
}

nb::tuple find_keypoints(nb::handle image, nb::handle max_keypoints, nb::handle orientation,
                         nb::handle length, nb::handle weighted, nb::handle range, nb::handle device,
                         nb::handle keywords) {
  Call call("surf", device);
  const ImageView view = call.input("image", image, surf_picture);
  const SurfOptions options{.detect = to_detect_options(call, view.shape, max_keypoints, keywords),
                            .orientation = to_orientation(call.argument("orientation", orientation)),
                            .describe = to_describe_options(call, length, weighted),
                            .range = to_optional(call.argument("range", range), to_value_range)};
  check_surf(options);  // They size the outputs.
  RowOutputs outputs(call, options.detect.max_keypoints, keypoint_fields(options.describe.length));
  call.run([&](Context& context) {
    Keypoints found = surf(context, view, options);
    outputs.deliver(context, found.row_count,
                    {&found.xy, &found.size, &found.angle, &found.response, &found.covariance, &found.octave,
                     &found.sign, &found.descriptors});
  });
  return outputs.finish();
}

/// A table, and where the arrays of its image were.
class HeldTable {
 public:
  HeldTable(nb::handle image, nb::handle range, nb::handle device) {
    Call call("SurfTable", device);
    const ImageView view = call.input("image", image, surf_picture);
    const auto levels = to_optional(call.argument("range", range), to_value_range);
    place_ = call.place();
    home_ = call.home();
    size_ = {view.shape.width, view.shape.height};
    call.run([&](Context& context) {
      table_.reset(new SurfTable(context, view, levels));
      if (!view.device.is_cuda()) context.synchronize();  // The caller has no stream to order later work by.
    });
  }

  /// Keeps `table` for `call`, whose host arrays are then worked on behind it.
  static const HeldTable& used_by(Call& call, nb::handle table) {
    if (!nb::isinstance<HeldTable>(table) || !nb::inst_ready(table)) {
      call.argument("table", table).refuse_type("a SurfTable");
    }
    const HeldTable& held = *nb::inst_ptr<HeldTable>(table);
    call.keep(table);
    call.prefer(held.place_);
    return held;
  }

  const SurfTable& table() const { return *table_; }
  const Home& home() const { return home_; }
  const Shape& size() const { return size_; }

  std::string describe() const {
    return fmt::format("<SurfTable for {} on {}>", to_string(size_), to_string(place_.device));
  }

 private:
  Place place_;  ///< Comes first, so that the stream outlives the table.
  Home home_{};
  Shape size_;
  std::unique_ptr<SurfTable, DeleteUnlessInherited> table_;
};

nb::tuple detect(nb::handle table, nb::handle max_keypoints, nb::handle keywords) {
  Call call("detect_keypoints");
  const HeldTable& held = HeldTable::used_by(call, table);
  call.follow(held.home(), "the table's image");
  const DetectOptions options = to_detect_options(call, held.size(), max_keypoints, keywords);
  RowOutputs outputs(call, options.max_keypoints, std::span<const Field>(keypoint_fields(0)).first(7));
  call.run([&](Context& context) {
    Keypoints found = detect_keypoints(context, held.table(), options);
    outputs.deliver(context, found.row_count,
                    {&found.xy, &found.size, &found.angle, &found.response, &found.covariance, &found.octave,
                     &found.sign});
  });
  return outputs.finish();
}

using Stage = FunctionRef<KeypointValues(Context&, const SurfTable&, const KeypointsView&)>;

/// The one field that `stage` gives.
nb::tuple run_stage(Call& call, nb::handle table, nb::handle keypoints, const Field& field, Stage stage) {
  const HeldTable& held = HeldTable::used_by(call, table);
  RowInputs given(call, "keypoints", keypoints);
  const KeypointsView view{.xy = given.required(fields::xy),
                           .size = given.required(fields::size),
                           .angle = given.optional(fields::angle),
                           .row_count = given.count()};
  RowOutputs outputs(call, view.xy.shape.height, {&field, 1});
  call.run([&](Context& context) {
    KeypointValues result = stage(context, held.table(), view);
    outputs.deliver(context, result.row_count, {&result.values});
  });
  return outputs.finish();
}

nb::tuple orient(nb::handle table, nb::handle keypoints, nb::handle orientation) {
  Call call("orient_keypoints");
  const Orientation method = to_orientation(call.argument("orientation", orientation));
  return run_stage(call, table, keypoints, fields::angle,
                   [&](Context& context, const SurfTable& sums, const KeypointsView& view) {
                     return orient_keypoints(context, sums, view, method);
                   });
}

nb::tuple describe(nb::handle table, nb::handle keypoints, nb::handle length, nb::handle weighted) {
  Call call("describe_keypoints");
  const DescribeOptions options = to_describe_options(call, length, weighted);
  check_surf({.describe = options});
  return run_stage(call, table, keypoints, fields::descriptors(options.length),
                   [&](Context& context, const SurfTable& sums, const KeypointsView& view) {
                     return describe_keypoints(context, sums, view, options);
                   });
}

nb::object draw_keypoints(nb::handle image, nb::handle keypoints) {
  Call call("keypoints_preview");
  const ImageView picture = call.input("image", image, surf_picture);
  RowInputs given(call, "keypoints", keypoints);
  const KeypointsView view{.xy = given.required(fields::xy),
                           .size = given.optional(fields::size),
                           .angle = given.optional(fields::angle),
                           .sign = given.optional(fields::sign),
                           .row_count = given.count()};
  AnyImage drawn;
  call.run([&](Context& context) { drawn = keypoints_preview(context, picture, view); });
  const DenseArray form{u8, drawn.shape()};
  return call.adopt(std::move(drawn), form);
}

}  // namespace

void bind_surf(nb::module_& module) {
  nb::class_<HeldTable>(module, "SurfTable", nb::is_weak_referenceable())
      .def(nb::init<nb::handle, nb::handle, nb::handle>(), nb::arg().none(), nb::arg().none(),
           nb::arg().none())
      .def("__repr__", &HeldTable::describe);
  define(module, "surf", find_keypoints);
  define(module, "detect_keypoints", detect);
  define(module, "orient_keypoints", orient);
  define(module, "describe_keypoints", describe);
  define(module, "keypoints_preview", draw_keypoints);
}

}  // namespace vergence::python
