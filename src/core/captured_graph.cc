#include "core/captured_graph.h"

#include <thread>
#include <utility>

namespace vergence {

void CapturedGraph::adopt(std::shared_ptr<Allocation> block) {
  const std::lock_guard lock(mutex_);
  if (!ended_) adopted_.push_back(std::move(block));
}

void CapturedGraph::end() {
  const std::lock_guard lock(mutex_);
  ended_ = true;
  // Freeing is a CUDA call, so another thread has to make it.
  if (!adopted_.empty()) std::thread([blocks = std::move(adopted_)]() mutable { blocks.clear(); }).detach();
}

}  // namespace vergence
