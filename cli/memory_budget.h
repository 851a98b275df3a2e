#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace vergence::cli {

/// Bytes that threads share. A claim larger than the whole budget is granted when it is alone.
class MemoryBudget {
 public:
  explicit MemoryBudget(std::int64_t bytes) : total_(bytes) {}

  std::int64_t total() const { return total_; }

  /// Waits for its bytes, and holds them while it lives.
  class Claim {
   public:
    Claim(MemoryBudget& budget, std::int64_t bytes) : budget_(budget), bytes_(bytes) {
      const std::scoped_lock first_in_line(budget.queue_);  // Or small claims could starve a large one.
      std::unique_lock lock(budget.mutex_);
      budget.released_.wait(lock,
                            [&] { return budget.claimed_ == 0 || bytes <= budget.total_ - budget.claimed_; });
      budget.claimed_ += bytes;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    Claim(Claim&&) = delete;
    Claim& operator=(Claim&&) = delete;
    ~Claim() {
      const std::scoped_lock lock(budget_.mutex_);
      budget_.claimed_ -= bytes_;
      budget_.released_.notify_one();
    }

   private:
    MemoryBudget& budget_;
    std::int64_t bytes_;
  };

 private:
  std::int64_t total_;
  std::int64_t claimed_ = 0;
  std::mutex queue_;
  std::mutex mutex_;
  std::condition_variable released_;
};

}  // namespace vergence::cli
