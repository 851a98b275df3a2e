#pragma once

#include <cstdint>
#include <string_view>

#include "vergence/context.h"

namespace vergence {

/// Throws OutOfMemory, before any work, unless the context's device has room for `bytes` more. `job`
/// starts the message, as in "stereo: a 640x480 pair with 64 disparities". The system is asked only about
/// a job larger than any before it; nothing synchronises, and a capture may be in progress.
void require_memory(const Context& context, std::int64_t bytes, std::string_view job);

}  // namespace vergence
