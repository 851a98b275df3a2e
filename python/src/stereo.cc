#include "vergence/stereo.h"

#include <array>

#include "bindings.h"
#include "call.h"
#include "vergence/preview.h"

namespace vergence::python {
namespace {

using enum ElementType;

std::array<Output, 2> maps_for(Call& call, const Shape& shape, nb::handle out) {
  if (out.is_none()) return {call.output(f32, shape), call.output(f32, shape)};
  const Argument pair = call.argument("out", out);
  if (!nb::isinstance<nb::tuple>(out) && !nb::isinstance<nb::list>(out)) {
    pair.refuse_type("a pair of arrays, (disparity, confidence)");
  }
  if (nb::len(out) != 2)
    pair.refuse("has length {}, but must be a pair, (disparity, confidence)", nb::len(out));
  return {call.output(f32, shape, "out[0]", nb::object(out[0])),
          call.output(f32, shape, "out[1]", nb::object(out[1]))};
}

const char* name_of(RangeSource source) {
  if (source == RangeSource::given) return "given";
  return source == RangeSource::estimated ? "estimated" : "assumed";
}

nb::tuple match(nb::handle left, nb::handle right, nb::handle max_disparity, nb::handle min_disparity,
                nb::handle preset, nb::handle device, nb::handle out) {
  Call call("stereo", device);
  const ImageView left_view = call.input("left", left, photograph);
  const ImageView right_view = call.input_of_same_size("right", right, photograph);
  StereoOptions options;
  options.max_disparity = to_optional(call.argument("max_disparity", max_disparity), to_int);
  options.min_disparity = to_int(call.argument("min_disparity", min_disparity));
  options.preset = to_choice<StereoPreset>(
      call.argument("preset", preset), {{"accurate", StereoPreset::accurate}, {"fast", StereoPreset::fast}});
  std::array<Output, 2> maps = maps_for(call, {left_view.shape.width, left_view.shape.height}, out);
  StereoResult result;
  call.run([&](Context& context) {
    result = stereo(context, left_view, right_view, options);
    call.deliver(std::move(result.disparity), maps[0]);
    call.deliver(std::move(result.confidence), maps[1]);
  });
  return nb::make_tuple(call.finish(maps[0]), call.finish(maps[1]), result.min_disparity,
                        result.max_disparity, name_of(result.range_source));
}

nb::object preview(nb::handle disparity) {
  Call call("disparity_preview");
  const ImageView map = call.input("disparity", disparity, float_map);
  Output colours = call.output(u8, {map.shape.width, map.shape.height, 3});
  call.run([&](Context& context) { call.deliver(disparity_preview(context, map), colours); });
  return call.finish(colours);
}

}  // namespace

void bind_stereo(nb::module_& module) {
  define(module, "stereo", match);
  define(module, "disparity_preview", preview);
}

}  // namespace vergence::python
