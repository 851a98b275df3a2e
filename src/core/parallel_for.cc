#include "core/parallel_for.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

#include "core/context_state.h"

namespace vergence {

void parallel_for(const Context& context, std::int64_t count,
                  FunctionRef<void(std::int64_t, std::int64_t)> body, std::int64_t grain) {
  if (count <= 0) return;
  if (count <= grain || context.threads() == 1) {
    body(0, count);
    return;
  }
  using Range = tbb::blocked_range<std::int64_t>;
  context.state().arena.execute([&] {
    tbb::parallel_for(Range(0, count, std::max<std::int64_t>(grain, 1)),
                      [&](const Range& range) { body(range.begin(), range.end()); });
  });
}

int concurrency(const Context& context) { return context.state().arena.max_concurrency(); }

}  // namespace vergence
