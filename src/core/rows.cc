#include "core/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/sizes.h"
#include "core/view_checks.h"
#include "vergence/error.h"

namespace vergence {
namespace {

bool can_borrow(const Context& context, const ImageView& view) {
  return view.device == context.device() && has_plain_rows(view);
}

}  // namespace

bool has_plain_rows(const ImageView& view) {
  const auto element = static_cast<std::int64_t>(element_size(view.type));
  const std::int64_t pixel = element * view.shape.channels;
  const Shape& shape = view.shape;
  const Strides& strides = view.strides;
  // The stride of an axis of length 1 means nothing, and array libraries leave anything there.
  return reinterpret_cast<std::uintptr_t>(view.data) % element == 0 &&
         (shape.channels <= 1 || strides.channel == element) &&
         (shape.width <= 1 || strides.column == pixel) &&
         (shape.height <= 1 || (strides.row >= shape.width * pixel && strides.row % element == 0)) &&
         (shape.batch <= 1 || strides.batch % element == 0);
}

void detail::check_plane(const ImageView& view, ElementType type, std::int64_t image) {
  if (view.type != type) {
    throw InvalidType(
        fmt::format("plane: the elements are {}, not {}", to_string(view.type), to_string(type)));
  }
  if (!has_plain_rows(view)) throw InvalidArgument("plane: the rows must be contiguous and aligned");
  if (image < 0 || image >= view.shape.batch) {
    throw InvalidArgument(
        fmt::format("plane: there is no image {} in a batch of {}", image, view.shape.batch));
  }
  constexpr int longest_side = std::numeric_limits<int>::max();
  if (std::max(view.shape.width, view.shape.height) > longest_side) {
    throw InvalidArgument(fmt::format("plane: the image is {}, but a side may be at most {}",
                                      to_string(view.shape), longest_side));
  }
}

InputRows::InputRows(Context& context, const ImageView& source, std::string_view name) : view_(source) {
  check_view(context, source, name);
  if (can_borrow(context, source)) return;
  repacked_ = clone(context, source);
  view_ = repacked_.view();
}

std::int64_t InputRows::bytes_needed(const Context& context, const ImageView& source) {
  return can_borrow(context, source) ? 0 : tight_bytes(source.shape, source.type);
}

}  // namespace vergence
