#include "forks.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>
#include <shared_mutex>

#include "without_gil.h"

namespace vergence::python {
namespace {

struct Gate {
  std::mutex turnstile;  ///< Stops new holders while a fork waits, which could otherwise wait for ever.
  std::shared_mutex holders;
};

Gate gate;
int forks = 0;
/// A signal handler runs inside a call, and may call us or fork. It must not wait for its own thread.
thread_local int delays_in_thread = 0;

}  // namespace

Birth::Birth() : forks_(forks) {}

bool Birth::is_inherited() const { return forks_ != forks; }

ForkDelay::ForkDelay() {
  if (delays_in_thread++ > 0) return;
  const std::scoped_lock in_turn(gate.turnstile);
  gate.holders.lock_shared();
}

ForkDelay::~ForkDelay() {
  if (!birth_.is_inherited() && --delays_in_thread == 0) gate.holders.unlock_shared();
}

void watch_for_forks() {
  using namespace nb::literals;
  const auto close = [] {
    if (delays_in_thread > 0) return;
    const WithoutGil released;  // A holder may need it, to look for signals.
    gate.turnstile.lock();
    gate.holders.lock();
  };
  const auto open = [] {
    if (delays_in_thread > 0) return;
    gate.holders.unlock();
    gate.turnstile.unlock();
  };
  const auto renew = [] {
    std::construct_at(&gate);
    delays_in_thread = 0;
    ++forks;
  };
  nb::module_::import_("os").attr("register_at_fork")("before"_a = nb::cpp_function(close),
                                                      "after_in_parent"_a = nb::cpp_function(open),
                                                      "after_in_child"_a = nb::cpp_function(renew));
}

}  // namespace vergence::python
