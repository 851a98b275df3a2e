#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "core/memory_source.h"

namespace vergence {

/// The life of a CUDA graph, its clones and its executables, as the pool sees it.
class CapturedGraph {
 public:
  bool has_ended() const { return ended_; }

  /// Keeps a block whose pool is going away until the graph ends.
  void adopt(std::shared_ptr<Allocation> block);

  /// No replay is running or can start. Makes no CUDA call, so that a CUDA callback may call it.
  void end();

 private:
  std::mutex mutex_;
  std::atomic<bool> ended_ = false;
  std::vector<std::shared_ptr<Allocation>> adopted_;
};

}  // namespace vergence
