// Work on the files of many views at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "core/parallel_for.h"

namespace vergence::reconstruction {

/// The host memory that files on their way in or out may hold, unless a single view needs more.
inline constexpr std::int64_t batch_bytes = std::int64_t{1} << 30;

/// How many views of `view_bytes` each are read or written at a time.
inline int batch_size(const Context& context, std::int64_t view_bytes) {
  return static_cast<int>(
      std::clamp<std::int64_t>(batch_bytes / std::max<std::int64_t>(view_bytes, 1), 1, concurrency(context)));
}

/// What `load(own, view)` returns for each of `views`, in parallel. A context serves one thread at a time,
/// so each call gets its own, on the CPU.
template <class Load>
auto load_each(const Context& context, std::span<const int> views, const Load& load) {
  std::vector<std::invoke_result_t<Load, Context&, int>> results(views.size());
  parallel_for(context, std::ssize(views), [&](std::int64_t begin, std::int64_t end) {
    Context own(ContextOptions{.threads = 1});
    for (std::int64_t index = begin; index < end; ++index) results[index] = load(own, views[index]);
  });
  return results;
}

/// The same a batch at a time, with `use(view, result)` on the caller's thread.
template <class Load, class Use>
void load_in_batches(const Context& context, std::span<const int> views, std::int64_t view_bytes,
                     const Load& load, const Use& use) {
  while (!views.empty()) {
    const auto batch = views.first(std::min<std::size_t>(views.size(), batch_size(context, view_bytes)));
    const auto results = load_each(context, batch, load);
    for (std::size_t index = 0; index < batch.size(); ++index) use(batch[index], results[index]);
    views = views.subspan(batch.size());
  }
}

}  // namespace vergence::reconstruction
