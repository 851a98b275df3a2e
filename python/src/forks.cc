#include "forks.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>

#include "without_gil.h"

namespace vergence::python {
namespace {

struct Gate {
  std::mutex turnstile;  ///< Stops new holders while a fork waits, which could otherwise wait for ever.
  std::shared_mutex holders;
};

Gate gate;
int forks = 0;

}  // namespace

Birth::Birth() : forks_(forks) {}

bool Birth::is_inherited() const { return forks_ != forks; }

std::shared_lock<std::shared_mutex> delay_forks() {
  const std::scoped_lock in_turn(gate.turnstile);
  return std::shared_lock(gate.holders);
}

void watch_for_forks() {
  using namespace nb::literals;
  const auto close = [] {
    const WithoutGil released;  // A holder may need it, to look for signals.
    gate.turnstile.lock();
    gate.holders.lock();
  };
  const auto open = [] {
    gate.holders.unlock();
    gate.turnstile.unlock();
  };
  const auto renew = [] {
    std::construct_at(&gate);
    ++forks;
  };
  nb::module_::import_("os").attr("register_at_fork")("before"_a = nb::cpp_function(close),
                                                      "after_in_parent"_a = nb::cpp_function(open),
                                                      "after_in_child"_a = nb::cpp_function(renew));
}

}  // namespace vergence::python
