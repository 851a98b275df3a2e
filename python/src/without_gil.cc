#include "without_gil.h"

#include <unistd.h>

#include <ctime>

#include "vergence/error.h"

namespace vergence::python {
namespace {

/// Taking the GIL from a busy thread costs 5 ms, so looking more often would slow the work down.
constexpr std::int64_t look_every_ms = 200;

/// A fifth of the cost of std::chrono's clocks, which a small call would notice.
std::int64_t coarse_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

/// An exiting interpreter ends a daemon thread here by unwinding it, which would abort the process.
void take_gil(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    for (;;) pause();
  }
}

}  // namespace

WithoutGil::~WithoutGil() { take_gil(state_); }

bool WithoutGil::is_interrupted() {
  if (interrupted_ || std::this_thread::get_id() != thread_) return interrupted_;
  const std::int64_t now = coarse_ms();
  if (now < next_look_ms_) return false;
  if (next_look_ms_ != 0) {
    take_gil(state_);
    if (PyErr_CheckSignals() != 0) raised_.emplace();
    state_ = PyEval_SaveThread();
    interrupted_ = raised_.has_value();
  }
  next_look_ms_ = now + look_every_ms;
  return interrupted_;
}

void WithoutGil::with_gil(FunctionRef<void()> python) {
  if (!interrupted_) {
    take_gil(state_);
    try {
      python();
    } catch (nb::python_error& error) {
      raised_.emplace(std::move(error));
    } catch (const std::exception&) {
      state_ = PyEval_SaveThread();
      throw;
    }
    state_ = PyEval_SaveThread();
    interrupted_ = raised_.has_value();
  }
  if (interrupted_) throw Interrupted("Python has raised an exception");
}

void WithoutGil::raise_if_interrupted() {
  if (raised_) throw std::move(*raised_);
}

}  // namespace vergence::python
