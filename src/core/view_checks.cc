#include "core/view_checks.h"

#include <fmt/core.h>

#include "core/sizes.h"
#include "vergence/error.h"

namespace vergence {

void check_shape(const Shape& shape, ElementType type, std::string_view name) {
  if (shape.width < 0 || shape.height < 0 || shape.batch < 0 || shape.channels < 1) {
    throw InvalidArgument(fmt::format("{} is {}, but needs at least one channel and no negative extent", name,
                                      to_string(shape)));
  }
  if (tight_bytes(shape, type) == too_many_bytes) {
    throw InvalidArgument(fmt::format("{} is {} of {}, but must take less than 8 EiB", name, to_string(shape),
                                      to_string(type)));
  }
}

void check_view(const Context& context, const ImageView& view, std::string_view name) {
  check_shape(view.shape, view.type, name);
  if (view.data == nullptr && tight_bytes(view.shape, view.type) > 0) {
    throw InvalidArgument(fmt::format("{} is {}, but its data pointer is null", name, to_string(view.shape)));
  }
  if (view.device.is_cuda() && view.device != context.device()) {
    throw InvalidArgument(fmt::format("{0} is on {1}, but the context is on {2}; use a context on {1}", name,
                                      to_string(view.device), to_string(context.device())));
  }
}

}  // namespace vergence
