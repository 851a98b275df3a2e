#pragma once

#include "vergence/context.h"

namespace vergence {

/// How many multiprocessors a GPU context's device has. It costs no CUDA call.
int multiprocessor_count(const Context& context);

/// The most bytes of shared memory that a kernel may ask for there. It costs none either.
int shared_memory_limit(const Context& context);

/// Whether a kernel may be launched early there (core/early_launch_cuda.h).
bool can_launch_early(const Context& context);

}  // namespace vergence
