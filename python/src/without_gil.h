#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <thread>

#include "core/function_ref.h"

namespace vergence::python {

namespace nb = nanobind;

/// Releases the GIL for a scope.
class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

  /// Whether a signal handler has raised, as Ctrl-C's does. Any thread may ask, and often. The one that
  /// released the GIL takes it back now and then, to run the handlers.
  bool is_interrupted();
  /// Takes the GIL back for `python`, on the thread that released it. If that raises, this throws
  /// Interrupted.
  void with_gil(FunctionRef<void()> python);
  /// Throws what a handler or such code raised, if anything.
  void raise_if_interrupted();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
  std::thread::id thread_ = std::this_thread::get_id();
  std::int64_t next_look_ms_ = 0;
  std::atomic<bool> interrupted_ = false;
  std::optional<nb::python_error> raised_;
};

}  // namespace vergence::python
