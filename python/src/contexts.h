// The contexts that calls run with. Python has none to pass, so they are kept here, under the GIL.
#pragma once

#include <chrono>
#include <deque>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "core/stream_mark.h"
#include "vergence/context.h"
#include "without_gil.h"

namespace vergence::python {

/// Where a call runs.
struct Place {
  Device device;
  std::optional<CUstream_st*> stream{};  ///< The caller's, if the arrays are on a GPU.
  nb::object stream_owner{};             ///< Keeps that stream alive.
};

/// A context, and what its hooks and its queued work need.
struct Slot {
  struct Queued {
    StreamMark end;
    std::vector<nb::object> arrays;
  };

  Place place;
  std::thread::id thread;  ///< Set if the stream is CUDA's per-thread one.
  std::optional<int> threads;
  std::optional<Context> context;
  bool leased = true;

  WithoutGil* running = nullptr;
  std::span<const MutableImageView> result_memory;  ///< What the running call has not yet used.

  std::deque<Queued> queued;
  std::chrono::steady_clock::time_point next_look;  ///< At what has finished.
  std::vector<StreamMark> spare_marks;
};

/// The use of a context, which no other call has meanwhile.
class Lease {
 public:
  explicit Lease(const Place& place);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  Slot& slot() const { return *slot_; }

  /// The part of `hold` that runs Python code, which may raise. Call it before queueing work.
  void prepare_to_hold() const;
  /// Keeps arrays alive until the work queued so far is done.
  void hold(std::vector<nb::object> arrays) const;

 private:
  Slot* slot_;
};

/// Frees what the contexts have cached, and ends those that nothing uses.
void empty_caches();

}  // namespace vergence::python
