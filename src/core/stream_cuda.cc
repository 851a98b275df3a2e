#include <fmt/core.h>

#include <tuple>

#include "core/device_guard.h"
#include "core/gpu_list.h"
#include "core/gpu_stream.h"
#include "core/relaxed_capture.h"
#include "vergence/error.h"

namespace vergence {
namespace {

/// A CUDA user object is destroyed once the graph, its clones and its executables are gone and every
/// launch has finished.
std::shared_ptr<CapturedGraph> watch(cudaGraph_t graph) {
  using Reference = std::shared_ptr<CapturedGraph>;
  Reference life = std::make_shared<CapturedGraph>();
  auto reference = std::make_unique<Reference>(life);
  const cudaHostFn_t on_destroy = [](void* erased) {
    const std::unique_ptr<Reference> owned(static_cast<Reference*>(erased));
    (*owned)->end();
  };
  cudaUserObject_t object = nullptr;
  cuda_check(cudaUserObjectCreate(&object, reference.get(), on_destroy, 1, cudaUserObjectNoDestructorSync),
             "tying memory to a graph");
  std::ignore = reference.release();  // Now the user object's.
  const cudaError_t status = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove);
  if (status != cudaSuccess) cuda_succeeded(cudaUserObjectRelease(object, 1));
  cuda_check(status, "tying memory to a graph");
  return life;
}

}  // namespace

GpuStream::GpuStream(Device device, std::optional<CUstream_st*> lent)
    : device_(device), handle_(lent.value_or(nullptr)), owned_(!lent) {
  const RelaxedCapture relaxed;
  const DeviceGuard guard(device);
  const auto query = [&](cudaDeviceAttr attribute, int& value) {
    cuda_check(cudaDeviceGetAttribute(&value, attribute, device.index),
               "context: querying " + to_string(device));
  };
  query(cudaDevAttrMultiProcessorCount, multiprocessors_);
  query(cudaDevAttrMaxSharedMemoryPerBlockOptin, shared_memory_limit_);
  can_launch_early_ = current_gpu_can_launch_early();
  if (owned_) {
    cuda_check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking),
               "context: starting " + to_string(device));
  }
}

GpuStream::~GpuStream() {
  if (owned_) cuda_succeeded(cudaStreamDestroy(handle_));
}

std::shared_ptr<CapturedGraph> GpuStream::current_capture() {
  // The default stream cannot be captured, and asking it fails while another stream is.
  if (handle_ == nullptr || handle_ == cudaStreamLegacy) return nullptr;
  const DeviceGuard guard(device_);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long id = 0;
  cudaGraph_t graph = nullptr;
  cuda_check(cudaStreamGetCaptureInfo(handle_, &status, &id, &graph), "querying the stream");
  if (status != cudaStreamCaptureStatusActive) return nullptr;

  const std::lock_guard lock(mutex_);
  if (!last_capture_ || id != last_capture_id_) {
    last_capture_ = watch(graph);
    last_capture_id_ = id;
  }
  return last_capture_;
}

void GpuStream::check_can_wait(std::string_view operation) {
  if (current_capture()) {
    throw InvalidArgument(
        fmt::format("{} waits for {}, which a CUDA graph cannot capture; do it before or after the capture",
                    operation, to_string(device_)));
  }
}

void GpuStream::synchronize() {
  check_can_wait("synchronize: the call");
  const RelaxedCapture relaxed;
  const DeviceGuard guard(device_);
  cuda_check(cudaStreamSynchronize(handle_), "work on the GPU");
}

}  // namespace vergence
