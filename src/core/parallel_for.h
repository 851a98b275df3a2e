#pragma once

#include <cstdint>

#include "core/function_ref.h"
#include "vergence/context.h"

namespace vergence {

/// Calls `body(begin, end)` on ranges that cover [0, count), on at most `context.threads()` threads, and
/// rethrows what it throws, or Interrupted. A range of `grain` items or fewer is not split. Ranges may run
/// one after another, so they must not wait for each other, and no result may depend on where they are cut.
void parallel_for(const Context& context, std::int64_t count,
                  FunctionRef<void(std::int64_t, std::int64_t)> body, std::int64_t grain = 1);

/// The most ranges that can run at once: the context's threads, or the processors if they are fewer.
/// It is 1 in the forked child of a process that has used threads.
int concurrency(const Context& context);

}  // namespace vergence
