#pragma once

#include "vergence/context.h"

namespace vergence {

/// How many multiprocessors a GPU context's device has. It costs no CUDA call.
int multiprocessor_count(const Context& context);

}  // namespace vergence
