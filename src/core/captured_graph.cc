#include "core/captured_graph.h"

#include <cstdlib>
#include <thread>
#include <utility>

namespace vergence {
namespace {

/// Keeps a detached thread from freeing memory while `exit` takes the CUDA runtime apart.
class ExitGate {
 public:
  /// First called once CUDA has started, so that the gate closes before CUDA's own exit handlers run.
  static ExitGate& instance() {
    static ExitGate* const gate = [] {
      std::atexit([] { instance().mutex_.lock(); });  // For good: the process's end frees the rest.
      return new ExitGate;
    }();
    return *gate;
  }

  void free(std::vector<std::shared_ptr<Allocation>>& blocks) {
    const std::lock_guard lock(mutex_);
    blocks.clear();
  }

 private:
  std::mutex mutex_;
};

}  // namespace

void CapturedGraph::adopt(std::shared_ptr<Allocation> block) {
  ExitGate::instance();
  const std::lock_guard lock(mutex_);
  if (!ended_) adopted_.push_back(std::move(block));
}

void CapturedGraph::end() {
  const std::lock_guard lock(mutex_);
  ended_ = true;
  if (adopted_.empty()) return;
  // Freeing is a CUDA call, so another thread has to make it.
  std::thread([blocks = std::move(adopted_)]() mutable { ExitGate::instance().free(blocks); }).detach();
}

}  // namespace vergence
