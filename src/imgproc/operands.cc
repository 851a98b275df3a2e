#include "imgproc/operands.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "core/axes.h"
#include "core/overlap.h"
#include "core/sizes.h"
#include "core/view_checks.h"
#include "vergence/error.h"

namespace vergence {
namespace {

std::int64_t element_bytes(const ImageView& view) {
  return static_cast<std::int64_t>(element_size(view.type));
}

bool has_aligned_elements(const ImageView& view) {
  auto offsets = reinterpret_cast<std::intptr_t>(view.data);
  for (const Axis& axis : axes_of(view)) offsets |= axis.extent > 1 ? axis.stride : 0;
  return (offsets & (element_bytes(view) - 1)) == 0;
}

bool has_rows(const ImageView& view, bool planar) {
  const std::int64_t element = element_bytes(view);
  const std::int64_t interleaved = planar ? 1 : view.shape.channels;
  return (interleaved == 1 || view.strides.channel == element) &&
         (view.shape.width == 1 || view.strides.column == element * interleaved);
}

bool will_do(const Context& context, const ImageView& view, Needs needs, bool planar) {
  if (view.device != context.device()) return false;
  return needs == Needs::nothing ||
         (has_aligned_elements(view) && (needs == Needs::aligned_elements || has_rows(view, planar)));
}

/// A tight view of the same type and shape, over new memory in `buffer`.
MutableImageView stand_in(Context& context, const ImageView& view, bool planar, Buffer& buffer) {
  const Shape& shape = view.shape;
  buffer = context.allocate(tight_bytes(shape, view.type));
  Strides strides = detail::interleaved_strides(shape, view.type, 0);
  if (planar) {
    strides.column = element_bytes(view);
    strides.row = strides.column * shape.width;
    strides.channel = strides.row * shape.height;
  }
  return {static_cast<std::byte*>(buffer.data()), view.type, buffer.device(), shape, strides};
}

/// Puts the operation's name before a check's message, which costs nothing unless there is one.
template <class Check>
void on_behalf_of(std::string_view operation, const Check& check) {
  try {
    check();
  } catch (const InvalidType&) {
    throw;
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{}: {}", operation, error.what()));
  }
}

}  // namespace

void check_extents(std::string_view operation, ElementType type, const Shape& shape) {
  on_behalf_of(operation, [&] { check_shape(shape, type, "the image"); });
  constexpr std::int64_t most = 1'000'000'000;
  if (std::max({shape.width, shape.height, saturating_product({shape.channels, shape.batch})}) > most) {
    throw InvalidArgument(
        fmt::format("{}: the image is {}, but a side, and the channels times the batch, may be at most {}",
                    operation, to_string(shape), most));
  }
}

void check_image(const Context& context, std::string_view operation, const ImageView& image) {
  check_extents(operation, image.type, image.shape);
  on_behalf_of(operation, [&] { check_view(context, image, "the image"); });
}

void check_output(const Context& context, std::string_view operation, const ImageView& out, ElementType type,
                  const Shape& shape, const ImageView& image) {
  on_behalf_of(operation, [&] { check_view(context, out, "out"); });
  if (out.type != type) {
    throw InvalidType(
        fmt::format("{}: out is {}, but must be {}", operation, to_string(out.type), to_string(type)));
  }
  if (out.shape != shape) {
    throw InvalidArgument(
        fmt::format("{}: out is {}, but must be {}", operation, to_string(out.shape), to_string(shape)));
  }
  if (overlaps_itself(out)) {
    throw InvalidArgument(
        fmt::format("{}: out overlaps itself, but each element needs its own bytes", operation));
  }
  if (overlap(image, out)) {
    throw InvalidArgument(fmt::format(
        "{}: out overlaps the image, but needs memory of its own; only flip works in place, with out exactly "
        "the image",
        operation));
  }
}

bool is_planar(const ImageView& view) {
  return view.shape.channels > 1 && std::abs(view.strides.channel) != element_bytes(view);
}

Operands::Operands(Context& context, const ImageView& image, Needs needs)
    : Operands(context, image, {nullptr, image.type, context.device(), {1, 1}, {}}, needs) {}

Operands::Operands(Context& context, const ImageView& image, const MutableImageView& out, Needs needs)
    : planar_(is_planar(image) && has_rows(image, true)), image_(image), out_(out), callers_out_(out) {
  // Repacking the smaller of the two costs less, and that is never the output.
  if (needs >= Needs::matching_rows && will_do(context, out, needs, is_planar(out))) planar_ = is_planar(out);
  if (!will_do(context, out, needs, planar_)) out_ = stand_in(context, out, planar_, staged_out_);
  if (will_do(context, image, needs, planar_)) return;
  const bool shares = needs == Needs::matching_rows_or_same && staged_out_.data() != nullptr;
  const MutableImageView staged = shares ? out_ : stand_in(context, image, planar_, staged_image_);
  copy(context, image, staged);
  image_ = staged;
}

void Operands::deliver(Context& context) const {
  if (staged_out_.data() != nullptr) copy(context, out_, callers_out_);
}

}  // namespace vergence
