#include "core/parallel_for.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <pthread.h>

#include <algorithm>
#include <mutex>

#include "core/context_state.h"
#include "core/interruption.h"

namespace vergence {
namespace {

/// Set in a forked child. oneTBB's workers are gone there, and one may have taken a lock with it.
bool workers_are_lost = false;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

void watch_for_forks() {
  static std::once_flag watching;
  std::call_once(watching, [] { pthread_atfork(nullptr, nullptr, [] { workers_are_lost = true; }); });
}

}  // namespace

void parallel_for(const Context& context, std::int64_t count,
                  FunctionRef<void(std::int64_t, std::int64_t)> body, std::int64_t grain) {
  // Even a stage that takes a minute then stops within a second.
  const auto slice = std::max<std::int64_t>({grain, 16, count / 64});
  const auto in_slices = [&](std::int64_t begin, std::int64_t end) {
    while (begin < end) {
      stop_if_asked(context);
      const std::int64_t stop = end - begin < 2 * slice ? end : begin + slice;
      body(begin, stop);
      begin = stop;
    }
  };
  if (count <= grain || concurrency(context) == 1) return in_slices(0, count);
  watch_for_forks();
  using Range = tbb::blocked_range<std::int64_t>;
  context.state().arena.execute([&] {
    tbb::parallel_for(Range(0, std::max<std::int64_t>(count, 0), std::max<std::int64_t>(grain, 1)),
                      [&](const Range& range) { in_slices(range.begin(), range.end()); });
  });
}

int concurrency(const Context& context) { return workers_are_lost ? 1 : context.state().concurrency; }

}  // namespace vergence
