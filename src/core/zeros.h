#pragma once

#include <cstddef>

#include "vergence/context.h"

namespace vergence {

/// Pool memory on the context's device, filled with zeros in the stream's order.
Buffer allocate_zeros(Context& context, std::size_t bytes);

}  // namespace vergence
