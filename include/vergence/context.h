#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "vergence/device.h"
#include "vergence/image_view.h"

struct CUstream_st;  // What cudaStream_t points to.

namespace vergence {

namespace detail {
class ContextState;
}

/// Which memory of a context to use. On a CPU context all are ordinary host memory.
enum class Memory : std::uint8_t {
  device,
  host,
  pinned,
  result,  ///< Like `device`, but a tight image comes from `ContextOptions::allocate_result`, if that is set.
};

struct ContextOptions {
  Device device = Device::cpu();
  /// The caller's stream, which must outlive the context and its memory. Without one the context makes
  /// its own. A null stream is CUDA's default stream.
  std::optional<CUstream_st*> stream{};
  /// The most CPU threads that a call may use; by default all that the process may run on.
  std::optional<int> threads{};
  /// The most bytes that the context may hold on its device; by default what the device has.
  std::optional<std::int64_t> memory_limit{};
  /// Asked often during a call, from any of its threads. True makes the call throw Interrupted.
  std::function<bool()> should_stop{};
  /// Supplies the device memory of each image that an operation returns, such as another library's tensor:
  /// tight rows, aligned to 16 bytes. Null leaves it to the pool.
  std::function<std::shared_ptr<void>(ElementType, const Shape&)> allocate_result{};
};

/// Bytes of a context's device memory.
struct MemoryUsage {
  std::int64_t in_use = 0;
  std::int64_t peak_in_use = 0;
  std::int64_t reserved = 0;  ///< In use, or kept by the pool for the next call.
};

/// Uninitialised bytes from a context's pool, aligned to 256. A buffer may outlive its context.
class Buffer {
 public:
  Buffer() = default;

  void* data() const { return block_.get(); }
  std::size_t size() const { return size_; }
  Device device() const { return device_; }

 private:
  friend class Context;
  friend class AnyImage;
  std::shared_ptr<void> block_;
  std::size_t size_ = 0;
  Device device_;
};

/// The device, stream, thread limit and memory pool that operations run with.
/// One thread uses a context at a time; separate contexts work from separate threads.
class Context {
 public:
  explicit Context(const ContextOptions& options = {});
  explicit Context(Device device) : Context(ContextOptions{.device = device}) {}

  Device device() const;
  CUstream_st* stream() const;
  int threads() const;

  /// Waits for all work queued so far.
  void synchronize() const;

  /// GPU memory is ordered with the stream: it may be released while queued work still uses it.
  Buffer allocate(std::size_t bytes, Memory memory = Memory::device);

  /// Gives the memory that the pool is keeping back to the system.
  void empty_cache();
  MemoryUsage memory_usage() const;

  detail::ContextState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::ContextState> state_;
};

}  // namespace vergence
