#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "core/interruption.h"
#include "core/parallel_for.h"
#include "core/rounding.h"

namespace vergence {

/// As many threads as have `grain` of the `work` each.
inline int workers_for(const Context& context, std::int64_t work, std::int64_t grain) {
  return static_cast<int>(std::clamp<std::int64_t>(work / grain, 1, concurrency(context)));
}

/// Calls `body(task, scratch)` for each task from 0 to below `tasks`. Each worker has its own `scratch_bytes`
/// from the pool, aligned to a cache line.
template <class Body>
void for_each_task(Context& context, std::int64_t tasks, int workers, std::int64_t scratch_bytes,
                   const Body& body) {
  workers = static_cast<int>(std::min<std::int64_t>(workers, tasks));
  const std::int64_t stride = round_up(scratch_bytes, 128);
  const Buffer scratch = context.allocate(workers * stride);
  std::atomic<std::int64_t> next = 0;
  parallel_for(context, workers, [&](std::int64_t worker, std::int64_t /*end*/) {
    for (std::int64_t task = next++; task < tasks; task = next++) {
      stop_if_asked(context);
      body(task, static_cast<void*>(static_cast<std::byte*>(scratch.data()) + worker * stride));
    }
  });
}

}  // namespace vergence
