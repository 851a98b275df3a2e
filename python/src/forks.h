// What keeps a forked child from waiting for a lock that a thread of its parent held.
#pragma once

#include <shared_mutex>

namespace vergence::python {

/// Tells whether an object was made before a fork. A child leaves such an object alone: its pool may be
/// locked for good, and its GPU is the parent's.
class Birth {
 public:
  Birth();
  bool is_inherited() const;

 private:
  int forks_;
};

/// `os.fork()` waits while this is held, because libvips and GLib have locks of their own. Take it without
/// the GIL.
std::shared_lock<std::shared_mutex> delay_forks();

void watch_for_forks();

}  // namespace vergence::python
