#pragma once

#include <cstddef>

#include "vergence/context.h"

namespace vergence {

/// Puts a table of constants into pool memory on the context's device. Unlike `copy` it does not wait for
/// the stream and may be captured: the bytes are read now, and every replay sees those.
Buffer upload_table(Context& context, const void* table, std::size_t bytes);

}  // namespace vergence
