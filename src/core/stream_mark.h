// For code that orders its own resources with a context's stream, and has no CUDA runtime of its own.
#pragma once

#include <memory>

#include "vergence/context.h"

struct CUevent_st;  // What cudaEvent_t points to.

namespace vergence {

/// Whether the context's stream is being captured into a CUDA graph.
bool is_capturing(const Context& context);

/// A place in the stream of a GPU context, outside a capture.
class StreamMark {
 public:
  explicit StreamMark(const Context& context);

  /// Moves the mark behind all the work queued so far.
  void set(const Context& context);
  /// Whether the work before the mark has finished or failed.
  bool is_reached() const noexcept;
  /// Makes what is queued on `stream` from now on wait for the work before the mark.
  void hold_back(CUstream_st* stream) const;
  /// Makes the mark's GPU the thread's current one. A new thread would otherwise start CUDA on GPU 0 too.
  void select_gpu() const noexcept;

 private:
  Device device_;
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace vergence
