// Where a pool gets its blocks: the host, pinned memory or a GPU.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace vergence {

class CapturedGraph;
class GpuStream;

/// One block, which goes back to the system when this is destroyed.
class Allocation {
 public:
  Allocation(void* data, std::int64_t size) : data_(data), size_(size) {}
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() = default;

  void* data() const { return data_; }
  std::int64_t size() const { return size_; }

  /// The block is handed out, and its first `bytes` may be used.
  virtual void on_lend(std::int64_t /*bytes*/) {}
  /// The block is given back, outside a capture.
  virtual void on_return() {}
  /// Whether queued work forbids a new owner to touch it yet.
  virtual bool is_busy() const { return false; }

 private:
  void* data_;
  std::int64_t size_;
};

class MemorySource {
 public:
  MemorySource() = default;
  MemorySource(const MemorySource&) = delete;
  MemorySource& operator=(const MemorySource&) = delete;
  virtual ~MemorySource() = default;

  /// Exactly `bytes`, aligned to 256, or null if there is no room.
  virtual std::unique_ptr<Allocation> allocate(std::int64_t bytes) = 0;
  /// How much more the system could give.
  virtual std::int64_t available() const = 0;
  /// For messages, such as "cuda:0".
  virtual std::string name() const = 0;
  /// The graph that work on this memory is being captured into, if any.
  virtual std::shared_ptr<CapturedGraph> current_capture() { return nullptr; }
  /// Whether only the stream touches this memory, so that one graph may use a block for two things.
  virtual bool is_stream_ordered() const { return false; }
  /// Whether `available` overlooks blocks until they are written, and running out then is fatal.
  virtual bool overcommits() const { return false; }
};

std::unique_ptr<MemorySource> make_host_memory();
std::unique_ptr<MemorySource> make_gpu_memory(std::shared_ptr<GpuStream> stream);
std::unique_ptr<MemorySource> make_pinned_memory(std::shared_ptr<GpuStream> stream);

}  // namespace vergence
