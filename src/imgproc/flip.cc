// Each operation restates its image as a view that walks the pixels in the result's order. What is left is a
// copy, which has fast kernels for the orders that occur here.
#include "vergence/flip.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include "core/axes.h"
#include "core/sizes.h"
#include "core/with_backend.h"
#include "imgproc/flip_stages.h"
#include "imgproc/operands.h"
#include "vergence/error.h"

namespace vergence {
namespace {

using flip_stages::Job;
using flip_stages::Move;

/// In this order: rows become columns, and then either may be reversed.
struct Turn {
  bool transposed = false;
  bool horizontal = false;
  bool vertical = false;
};

constexpr Turn transposition{.transposed = true};
constexpr Turn mirroring{.horizontal = true};
constexpr Turn upending{.vertical = true};

Shape turned(Shape shape, Turn turn) {
  if (turn.transposed) std::swap(shape.width, shape.height);
  return shape;
}

template <class Byte>
BasicImageView<Byte> turned(BasicImageView<Byte> view, Turn turn) {
  const auto reverse = [&](std::int64_t extent, std::int64_t& stride) {
    view.data += (extent - 1) * stride;
    stride = -stride;
  };
  view.shape = turned(view.shape, turn);
  if (turn.transposed) std::swap(view.strides.row, view.strides.column);
  if (turn.horizontal) reverse(view.shape.width, view.strides.column);
  if (turn.vertical) reverse(view.shape.height, view.strides.row);
  return view;
}

/// The kernels' form of a copy, if they have one.
std::optional<Job> plan(ImageView from, MutableImageView to, bool exchange) {
  const bool planar = is_planar(to) || from.strides.channel != to.strides.channel || to.strides.channel < 0;
  const std::int64_t pixel =
      static_cast<std::int64_t>(element_size(to.type)) * (planar ? 1 : to.shape.channels);
  const auto turn_both = [&](Turn turn) {
    from = turned(from, turn);
    to = turned(to, turn);
  };
  if (std::abs(to.strides.column) != pixel || to.shape.width == 1) turn_both(transposition);
  if (to.strides.column < 0) turn_both(mirroring);
  if (to.strides.column != pixel) return std::nullopt;

  const auto job = [&](Move move, std::int64_t width, std::int64_t pixel_bytes) {
    return Job{move,
               {from, planar},
               {to, planar},
               width,
               to.shape.height,
               to.shape.batch * (planar ? to.shape.channels : 1),
               static_cast<int>(pixel_bytes),
               exchange};
  };
  if (from.strides.column == pixel) return job(Move::copy, to.shape.width * pixel, 1);
  if (!flip_stages::with_pixel_size(pixel, [](auto /*size*/) {})) return std::nullopt;
  if (from.strides.column == -pixel) {
    from = turned(from, mirroring);
    return job(Move::mirror, to.shape.width, pixel);
  }
  if (std::abs(from.strides.row) != pixel || exchange) return std::nullopt;
  if (from.strides.row < 0) turn_both(upending);
  from = turned(from, transposition);
  return job(Move::transpose, to.shape.width, pixel);
}

bool run_if_planned(Context& context, const ImageView& from, const MutableImageView& to, bool exchange) {
  const std::optional<Job> job = plan(from, to, exchange);
  if (job) with_backend<flip_stages::Backend>(context, [&](auto backend) { backend.run(context, *job); });
  return job.has_value();
}

void exchange(Context& context, const MutableImageView& first, const MutableImageView& second) {
  if (tight_bytes(first.shape, first.type) == 0 || run_if_planned(context, second, first, true)) return;
  const AnyImage kept = clone(context, first);
  copy(context, second, first);
  copy(context, kept, second);
}

void flip_in_place(Context& context, const MutableImageView& image, Turn turn) {
  const Shape& shape = image.shape;
  const Region half{0, 0, shape.width / (turn.vertical ? 1 : 2), shape.height / (turn.vertical ? 2 : 1)};
  exchange(context, image.region(half), turned(image, turn).region(half));
  if (turn.vertical && turn.horizontal && shape.height % 2 == 1) {
    flip_in_place(context, image.region({0, half.height, shape.width, 1}), mirroring);
  }
}

void turn_into(Context& context, const ImageView& image, const MutableImageView& out, Turn turn) {
  if (tight_bytes(image.shape, image.type) == 0) return;
  const Operands operands(context, image, out, Needs::nothing);
  const ImageView from = turned(operands.image(), turn);
  if (!run_if_planned(context, from, operands.out(), false)) copy(context, from, operands.out());
  operands.deliver(context);
}

void checked_turn(Context& context, std::string_view operation, const ImageView& image,
                  const MutableImageView& out, Turn turn) {
  check_image(context, operation, image);
  check_output(context, operation, out, image.type, turned(image.shape, turn), image);
  turn_into(context, image, out, turn);
}

AnyImage checked_turn(Context& context, std::string_view operation, const ImageView& image, Turn turn) {
  check_image(context, operation, image);
  AnyImage result(context, image.type, turned(image.shape, turn), {Memory::result});
  turn_into(context, image, result, turn);
  return result;
}

bool is_same_view(const ImageView& a, const ImageView& b) {
  const auto steps_alike = [](const Axis& first, const Axis& second) {
    return first.extent == second.extent && (first.extent == 1 || first.stride == second.stride);
  };
  return a.data == b.data && a.type == b.type && a.device == b.device &&
         std::ranges::equal(axes_of(a), axes_of(b), steps_alike);
}

Turn turn_of(const FlipOptions& options) {
  if (options.axis > FlipAxis::both) {
    throw InvalidArgument(fmt::format("flip: axis is {}, but must be horizontal, vertical or both",
                                      static_cast<int>(options.axis)));
  }
  return {.horizontal = options.axis != FlipAxis::vertical, .vertical = options.axis != FlipAxis::horizontal};
}

Turn turn_of(const RotateOptions& options) {
  const int quarters = options.k & 3;
  return {quarters % 2 == 1, quarters >= 2, quarters == 1 || quarters == 2};
}

}  // namespace

AnyImage flip(Context& context, ImageView image, const FlipOptions& options) {
  return checked_turn(context, "flip", image, turn_of(options));
}

void flip(Context& context, ImageView image, MutableImageView out, const FlipOptions& options) {
  const Turn turn = turn_of(options);
  if (!is_same_view(image, out)) return checked_turn(context, "flip", image, out, turn);
  check_image(context, "flip", image);
  check_output(context, "flip", out, image.type, image.shape, {});
  if (out.device != context.device() || tight_bytes(out.shape, out.type) == 0) {
    return turn_into(context, image, out, turn);  // It reads a copy, if anything.
  }
  flip_in_place(context, out, turn);
}

AnyImage transpose(Context& context, ImageView image) {
  return checked_turn(context, "transpose", image, transposition);
}

void transpose(Context& context, ImageView image, MutableImageView out) {
  checked_turn(context, "transpose", image, out, transposition);
}

AnyImage rotate90(Context& context, ImageView image, const RotateOptions& options) {
  return checked_turn(context, "rotate90", image, turn_of(options));
}

void rotate90(Context& context, ImageView image, MutableImageView out, const RotateOptions& options) {
  checked_turn(context, "rotate90", image, out, turn_of(options));
}

}  // namespace vergence
