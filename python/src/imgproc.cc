// Flips, transposes, turns and the integral image.
#include <array>
#include <utility>

#include "bindings.h"
#include "call.h"
#include "vergence/flip.h"
#include "vergence/integral.h"

namespace vergence::python {
namespace {

using enum ElementType;

constexpr std::array all_types{u8, u16, i16, i32, u32, i64, f32, f64};
constexpr std::array summed_types{u8, u16, f32};
constexpr std::array table_types{i32, u32, i64, f64};

ImageView any_image(Call& call, nb::handle image, nb::handle layout) {
  return call.input("image", image, images_in(call.argument("layout", layout), all_types));
}

Shape on_its_side(Shape shape) {
  std::swap(shape.width, shape.height);
  return shape;
}

nb::object flipped(nb::handle image, nb::handle axis, nb::handle out, nb::handle layout, nb::handle device) {
  Call call("flip", device);
  const ImageView view = any_image(call, image, layout);
  const FlipOptions options{to_choice<FlipAxis>(
      call.argument("axis", axis),
      {{"horizontal", FlipAxis::horizontal}, {"vertical", FlipAxis::vertical}, {"both", FlipAxis::both}})};
  return call.fill(out, {&view.type, 1}, view.shape, [&](Context& context, const MutableImageView& result) {
    flip(context, view, result, options);
  });
}

nb::object transposed(nb::handle image, nb::handle out, nb::handle layout, nb::handle device) {
  Call call("transpose", device);
  const ImageView view = any_image(call, image, layout);
  return call.fill(
      out, {&view.type, 1}, on_its_side(view.shape),
      [&](Context& context, const MutableImageView& result) { transpose(context, view, result); });
}

nb::object turned(nb::handle image, nb::handle k, nb::handle out, nb::handle layout, nb::handle device) {
  Call call("rotate90", device);
  const ImageView view = any_image(call, image, layout);
  const RotateOptions options{to_int(call.argument("k", k))};
  const Shape shape = options.k % 2 == 0 ? view.shape : on_its_side(view.shape);
  return call.fill(out, {&view.type, 1}, shape, [&](Context& context, const MutableImageView& result) {
    rotate90(context, view, result, options);
  });
}

nb::object summed(nb::handle image, nb::handle dtype, nb::handle squared, nb::handle out, nb::handle layout,
                  nb::handle device) {
  Call call("integral", device);
  const ImageView view = call.input("image", image, images_in(call.argument("layout", layout), summed_types));
  IntegralOptions options{.squared = to_bool(call.argument("squared", squared))};
  if (!dtype.is_none()) options.dtype = to_element_type(call.argument("dtype", dtype), table_types);
  Shape shape = view.shape;
  shape.width = saturating_sum({shape.width, 1});
  shape.height = saturating_sum({shape.height, 1});
  const auto sum = [&](Context& context, const MutableImageView& table) {
    integral(context, view, table, options);
  };
  if (dtype.is_none() && !out.is_none()) return call.fill(out, table_types, shape, sum);
  const ElementType type = integral_type(view.type, view.shape, options);
  return call.fill(out, {&type, 1}, shape, sum);
}

}  // namespace

void bind_imgproc(nb::module_& module) {
  define(module, "flip", flipped);
  define(module, "transpose", transposed);
  define(module, "rotate90", turned);
  define(module, "integral", summed);
}

}  // namespace vergence::python
