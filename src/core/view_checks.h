// Checks on what callers hand in. `name` starts the message, as in "copy: the source".
#pragma once

#include <string_view>

#include "vergence/context.h"
#include "vergence/image_view.h"

namespace vergence {

/// No extent is negative, there is a channel, and the bytes can be counted.
void check_shape(const Shape& shape, ElementType type, std::string_view name);

/// The view is well formed, and lies on the host or on the context's device.
void check_view(const Context& context, const ImageView& view, std::string_view name);

}  // namespace vergence
