#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "core/captured_graph.h"
#include "vergence/context.h"

namespace vergence {

/// A context's GPU and stream. The pools share it, so that it lasts as long as any buffer.
class GpuStream {
 public:
  /// Makes its own stream unless it is lent one.
  GpuStream(Device device, std::optional<CUstream_st*> lent);
  GpuStream(const GpuStream&) = delete;
  GpuStream& operator=(const GpuStream&) = delete;
  ~GpuStream();

  Device device() const { return device_; }
  CUstream_st* handle() const { return handle_; }
  int multiprocessors() const { return multiprocessors_; }
  int shared_memory_limit() const { return shared_memory_limit_; }
  bool can_launch_early() const { return can_launch_early_; }

  /// The graph that the stream is being captured into, if any.
  std::shared_ptr<CapturedGraph> current_capture();
  /// Throws if a capture is in progress, leaving the capture valid. `operation` starts the message.
  void check_can_wait(std::string_view operation);
  void synchronize();

 private:
  Device device_;
  CUstream_st* handle_;
  bool owned_;
  int multiprocessors_ = 0;
  int shared_memory_limit_ = 0;
  bool can_launch_early_ = false;
  std::mutex mutex_;
  std::uint64_t last_capture_id_ = 0;
  std::shared_ptr<CapturedGraph> last_capture_;
};

}  // namespace vergence
