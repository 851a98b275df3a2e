#include <utility>

#include "core/cuda_event.h"
#include "core/device_guard.h"
#include "core/gpu_stream.h"
#include "core/host_capacity.h"
#include "core/memory_source.h"
#include "core/relaxed_capture.h"

namespace vergence {
namespace {

/// False for lack of memory, which the pool can do something about; throws for any other failure.
bool had_room(cudaError_t status, std::string_view what) {
  if (status != cudaErrorMemoryAllocation) cuda_check(status, what);
  return cuda_succeeded(status);
}

/// Needs no event: its next owner's work follows its last owner's in the one stream.
class GpuAllocation final : public Allocation {
 public:
  using Allocation::Allocation;
  ~GpuAllocation() override {
    const RelaxedCapture relaxed;
    cuda_succeeded(cudaFree(data()));  // Waits for queued work.
  }
};

/// The host writes to it at once, so its next owner has to wait for the work queued by its last.
class PinnedAllocation final : public Allocation {
 public:
  PinnedAllocation(void* data, std::int64_t size, std::shared_ptr<GpuStream> stream, CudaEvent returned)
      : Allocation(data, size), stream_(std::move(stream)), returned_(std::move(returned)) {}
  ~PinnedAllocation() override {
    const RelaxedCapture relaxed;
    cuda_succeeded(cudaEventSynchronize(returned_.get()));
    cuda_succeeded(cudaFreeHost(data()));
  }

  void on_return() override {
    const DeviceGuard guard(stream_->device());
    cuda_check(cudaEventRecord(returned_.get(), stream_->handle()), "releasing pinned memory");
  }

  bool is_busy() const override {
    const RelaxedCapture relaxed;
    return is_pending(cudaEventQuery(returned_.get()));
  }

 private:
  std::shared_ptr<GpuStream> stream_;
  CudaEvent returned_;
};

class GpuMemory final : public MemorySource {
 public:
  explicit GpuMemory(std::shared_ptr<GpuStream> stream) : stream_(std::move(stream)) {}

  std::unique_ptr<Allocation> allocate(std::int64_t bytes) override {
    const RelaxedCapture relaxed;
    const DeviceGuard guard(stream_->device());
    void* data = nullptr;
    if (!had_room(cudaMalloc(&data, bytes), "allocating GPU memory")) return nullptr;
    return std::make_unique<GpuAllocation>(data, bytes);
  }

  std::int64_t available() const override {
    const RelaxedCapture relaxed;
    const DeviceGuard guard(stream_->device());
    std::size_t free = 0;
    std::size_t total = 0;
    cuda_check(cudaMemGetInfo(&free, &total), "querying GPU memory");
    return static_cast<std::int64_t>(free);
  }

  std::string name() const override { return to_string(stream_->device()); }
  std::shared_ptr<CapturedGraph> current_capture() override { return stream_->current_capture(); }
  bool is_stream_ordered() const override { return true; }

 private:
  std::shared_ptr<GpuStream> stream_;
};

class PinnedMemory final : public MemorySource {
 public:
  explicit PinnedMemory(std::shared_ptr<GpuStream> stream) : stream_(std::move(stream)) {}

  std::unique_ptr<Allocation> allocate(std::int64_t bytes) override {
    if (bytes >= available()) return nullptr;  // Pinning too much gets the process killed.
    const RelaxedCapture relaxed;
    const DeviceGuard guard(stream_->device());
    CudaEvent returned = make_cuda_event(cudaEventDisableTiming);
    void* data = nullptr;
    if (!had_room(cudaHostAlloc(&data, bytes, cudaHostAllocPortable), "allocating pinned memory"))
      return nullptr;
    return std::make_unique<PinnedAllocation>(data, bytes, stream_, std::move(returned));
  }

  std::int64_t available() const override { return available_host_memory(); }
  std::string name() const override { return "the host (pinned)"; }
  std::shared_ptr<CapturedGraph> current_capture() override { return stream_->current_capture(); }

 private:
  std::shared_ptr<GpuStream> stream_;
};

}  // namespace

std::unique_ptr<MemorySource> make_gpu_memory(std::shared_ptr<GpuStream> stream) {
  return std::make_unique<GpuMemory>(std::move(stream));
}

std::unique_ptr<MemorySource> make_pinned_memory(std::shared_ptr<GpuStream> stream) {
  return std::make_unique<PinnedMemory>(std::move(stream));
}

}  // namespace vergence
