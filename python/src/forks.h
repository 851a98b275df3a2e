// What keeps a forked child from waiting for a lock that a thread of its parent held.
#pragma once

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

/// A deleter for what was made with it.
struct DeleteUnlessInherited {
  Birth birth;

  template <class T>
  void operator()(T* object) const {
    if (!birth.is_inherited()) delete object;
  }
};

/// `os.fork()` waits while this lives, because libvips and GLib have locks of their own. Make it without
/// the GIL.
class ForkDelay {
 public:
  ForkDelay();
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay();

 private:
  Birth birth_;
};

void watch_for_forks();

}  // namespace vergence::python
