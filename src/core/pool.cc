#include "core/pool.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/sizes.h"
#include "vergence/error.h"

namespace vergence {

/// A block while it is in use.
class Pool::Loan {
 public:
  Loan(std::shared_ptr<Pool> pool, Block block, std::int64_t bytes)
      : pool_(std::move(pool)), block_(std::move(block)), bytes_(bytes) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { pool_->give_back(std::move(block_), bytes_); }

 private:
  std::shared_ptr<Pool> pool_;
  Block block_;
  std::int64_t bytes_;
};

Pool::Pool(std::unique_ptr<MemorySource> source, std::optional<std::int64_t> limit)
    : source_(std::move(source)), limit_(limit) {}

Pool::~Pool() {
  for (const Block& block : held_by_graphs_) {
    for (const Graph& graph : block.graphs) graph->adopt(block.allocation);
  }
}

std::shared_ptr<void> Pool::allocate(std::int64_t bytes) {
  const Graph capture = source_->current_capture();
  const std::lock_guard lock(mutex_);
  reclaim_from_ended_graphs();
  std::optional<Block> block = take_cached(bytes, capture);
  // Freeing waits for the GPU, which a capture does not allow.
  if (!block) block = take_new(bytes, /*may_free=*/capture == nullptr);
  if (capture) {
    block->graphs = {capture};
    if (source_->is_stream_ordered()) block->scratch_of = capture;
  }
  block->allocation->on_lend(bytes);
  usage_.in_use += bytes;
  usage_.peak_in_use = std::max(usage_.peak_in_use, usage_.in_use);
  void* data = block->allocation->data();
  return {std::make_shared<Loan>(shared_from_this(), std::move(*block), bytes), data};
}

void Pool::require(std::int64_t bytes, std::string_view job) {
  const std::lock_guard lock(mutex_);
  reclaim_from_ended_graphs();
  // In a capture, what earlier calls released into the graph serves this one too.
  std::int64_t reusable = cached_bytes_;
  if (const Graph capture = held_by_graphs_.empty() ? nullptr : source_->current_capture()) {
    for (const Block& block : held_by_graphs_) {
      if (block.scratch_of == capture) reusable += block.allocation->size();
    }
  }
  if (bytes > room_under_limit(reusable)) refuse(job, bytes, reusable);
  const std::int64_t total = saturating_sum({usage_.reserved - reusable, bytes});
  if (total <= std::max(known_to_fit_, usage_.reserved)) return;
  if (bytes - reusable > source_->available()) refuse(job, bytes, reusable);
  known_to_fit_ = total;
}

void Pool::trim() {
  if (source_->current_capture()) return;
  const std::lock_guard lock(mutex_);
  reclaim_from_ended_graphs();
  shrink_to(0);
  known_to_fit_ = 0;
}

void Pool::close() noexcept {
  try {
    trim();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the GPU has failed, and the destructor frees.
  }
  const std::lock_guard lock(mutex_);
  closed_ = true;
}

MemoryUsage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

std::optional<Pool::Block> Pool::take_cached(std::int64_t bytes, const Graph& capture) {
  const std::int64_t largest = limit_ ? bytes : saturating_product({bytes, 2});
  auto cached = cached_.lower_bound(bytes);
  while (cached != cached_.end() && cached->first <= largest && cached->second.allocation->is_busy())
    ++cached;
  const bool is_cached = cached != cached_.end() && cached->first <= largest;

  // The best fit wins wherever it lies, so that a captured call takes the blocks that warmed it.
  if (capture) {
    auto best = held_by_graphs_.end();
    std::int64_t best_size = is_cached ? cached->first : largest;
    for (auto held = held_by_graphs_.begin(); held != held_by_graphs_.end(); ++held) {
      const std::int64_t size = held->allocation->size();
      if (held->scratch_of == capture && size >= bytes && size <= best_size) {
        best = held;
        best_size = size;
      }
    }
    if (best != held_by_graphs_.end()) {
      Block block = std::move(*best);
      held_by_graphs_.erase(best);
      return block;
    }
  }
  if (!is_cached) return std::nullopt;
  cached_bytes_ -= cached->first;
  return std::move(cached_.extract(cached).mapped());
}

Pool::Block Pool::take_new(std::int64_t bytes, bool may_free) {
  const std::int64_t freeable = may_free ? cached_bytes_ : 0;
  if (bytes > room_under_limit(freeable)) refuse("allocate: a buffer", bytes, freeable);
  if (may_free) make_room_for(bytes);
  std::shared_ptr<Allocation> allocation = source_->allocate(bytes);
  if (!allocation && may_free) {
    shrink_to(0);
    allocation = source_->allocate(bytes);
  }
  if (!allocation) {
    known_to_fit_ = 0;
    refuse("allocate: a buffer", bytes, 0);
  }
  usage_.reserved += bytes;
  return {std::move(allocation), {}, nullptr};
}

void Pool::make_room_for(std::int64_t bytes) {
  const std::int64_t in_use = saturating_sum({usage_.in_use, bytes});
  const std::int64_t peak = std::max(usage_.peak_in_use, in_use);
  std::int64_t budget = saturating_sum({peak, peak, spare_bytes});
  for (const Block& block : held_by_graphs_) budget = saturating_sum({budget, block.allocation->size()});
  shrink_to(std::min(budget, limit_.value_or(too_many_bytes)) - bytes);
  if (source_->overcommits() && cached_bytes_ > spare_bytes && in_use > source_->available()) shrink_to(0);
}

void Pool::give_back(Block block, std::int64_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  usage_.in_use -= bytes;
  try {
    const Graph capture = source_->current_capture();
    if (!capture) {
      block.allocation->on_return();
    } else if (block.graphs.empty() || block.graphs.back() != capture) {
      // It is older than the capture, which may read what it holds on every replay.
      block.graphs.push_back(capture);
    }
  } catch (const Error&) {
    // The GPU has failed, which its next call will report. Nothing says that the block is safe to reuse.
    usage_.reserved -= block.allocation->size();
    return;
  }
  shelve(std::move(block));
}

void Pool::shelve(Block block) {
  std::erase_if(block.graphs, [](const Graph& graph) { return graph->has_ended(); });
  const std::int64_t size = block.allocation->size();
  if (!block.graphs.empty()) {
    held_by_graphs_.push_back(std::move(block));
  } else if (closed_) {
    usage_.reserved -= size;
  } else {
    cached_bytes_ += size;
    // Ahead of its equals, since the block used last is the likeliest to be in a processor's cache.
    cached_.emplace_hint(cached_.lower_bound(size), size,
                         Block{std::move(block.allocation), {}, nullptr, ++returns_});
  }
}

void Pool::reclaim_from_ended_graphs() {
  for (auto held = held_by_graphs_.begin(); held != held_by_graphs_.end();) {
    if (std::all_of(held->graphs.begin(), held->graphs.end(),
                    [](const Graph& graph) { return graph->has_ended(); })) {
      shelve(std::move(*held));
      held = held_by_graphs_.erase(held);
    } else {
      ++held;
    }
  }
}

void Pool::shrink_to(std::int64_t reserved) {
  while (usage_.reserved > reserved && !cached_.empty()) {
    const auto oldest = std::min_element(cached_.begin(), cached_.end(), [](const auto& a, const auto& b) {
      return a.second.returned_at < b.second.returned_at;
    });
    usage_.reserved -= oldest->first;
    cached_bytes_ -= oldest->first;
    cached_.erase(oldest);
  }
}

std::int64_t Pool::room_under_limit(std::int64_t freeable) const {
  return limit_.value_or(too_many_bytes) - (usage_.reserved - freeable);
}

void Pool::refuse(std::string_view job, std::int64_t bytes, std::int64_t freeable) const {
  const std::int64_t in_system = saturating_sum({source_->available(), freeable});
  const std::int64_t under_limit = room_under_limit(freeable);
  throw OutOfMemory(fmt::format(
      "{} needs {} of memory on {}, but only {} is available{}", job, format_bytes(bytes), source_->name(),
      format_bytes(std::min(in_system, under_limit)),
      limit_ && under_limit < in_system ? " under the memory limit of " + format_bytes(*limit_) : ""));
}

}  // namespace vergence
