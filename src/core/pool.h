#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "core/captured_graph.h"
#include "core/memory_source.h"
#include "vergence/context.h"

namespace vergence {

/// Keeps released blocks for the next call. Any thread may release one.
///
/// A block serves requests down to half its size, and the pool holds about twice the most that was ever in
/// use, dropping the least recently used blocks first. Together these keep one job warm at any mix of
/// sizes, since sizes more than a factor of two apart sum to under twice the largest. Under a limit only
/// exact sizes are reused, so that no job that fits is refused because of waste.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// What the pool may hold beyond twice its peak, so that small jobs never evict each other.
  static constexpr std::int64_t spare_bytes = std::int64_t{32} << 20;

  explicit Pool(std::unique_ptr<MemorySource> source, std::optional<std::int64_t> limit = {});
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// A block of at least `bytes`, which comes back when the last copy of the pointer goes.
  std::shared_ptr<void> allocate(std::int64_t bytes);
  /// Throws OutOfMemory unless `bytes` more could be allocated.
  void require(std::int64_t bytes, std::string_view job);
  /// Frees the cached blocks.
  void trim();
  /// The context is gone: frees the cached blocks, and the others as they come back.
  void close() noexcept;
  MemoryUsage usage() const;

 private:
  using Graph = std::shared_ptr<CapturedGraph>;

  struct Block {
    std::shared_ptr<Allocation> allocation;
    std::vector<Graph> graphs;  ///< Those whose replays may touch it.
    Graph scratch_of;           ///< The capture that may use it again.
    std::uint64_t returned_at = 0;
  };
  class Loan;

  std::optional<Block> take_cached(std::int64_t bytes, const Graph& capture);
  Block take_new(std::int64_t bytes, bool may_free);
  void make_room_for(std::int64_t bytes);
  void give_back(Block block, std::int64_t bytes) noexcept;
  void shelve(Block block);
  void reclaim_from_ended_graphs();
  void shrink_to(std::int64_t reserved);
  std::int64_t room_under_limit(std::int64_t freeable) const;
  [[noreturn]] void refuse(std::string_view job, std::int64_t bytes, std::int64_t freeable) const;

  const std::unique_ptr<MemorySource> source_;
  const std::optional<std::int64_t> limit_;
  mutable std::mutex mutex_;
  std::multimap<std::int64_t, Block> cached_;  ///< By size.
  std::list<Block> held_by_graphs_;
  MemoryUsage usage_;
  std::int64_t cached_bytes_ = 0;
  std::int64_t known_to_fit_ = 0;  ///< The largest total that `require` has found room for.
  std::uint64_t returns_ = 0;
  bool closed_ = false;
};

}  // namespace vergence
