#include "vergence/context.h"

#include <fmt/core.h>
#include <oneapi/tbb/info.h>

#include <algorithm>
#include <thread>

#include "core/context_state.h"
#include "core/gpu_list.h"
#include "core/interruption.h"
#include "core/multiprocessors.h"
#include "core/require_memory.h"
#include "core/sizes.h"
#include "core/stream_mark.h"
#include "vergence/error.h"

namespace vergence {
namespace {

bool is_on_device(Memory memory) { return memory == Memory::device || memory == Memory::result; }

const ContextOptions& checked(const ContextOptions& options) {
  if (options.threads && *options.threads < 1) {
    throw InvalidArgument(fmt::format("context: threads is {}, but must be at least 1", *options.threads));
  }
  if (options.memory_limit && *options.memory_limit < 0) {
    throw InvalidArgument(
        fmt::format("context: memory_limit is {}, but must be at least 0", *options.memory_limit));
  }
  if (options.device.is_cuda()) {
    if (const auto reason = why_unusable(options.device)) {
      throw DeviceError(fmt::format("context: cannot use {}: {}", to_string(options.device), *reason));
    }
  } else if (options.stream) {
    throw InvalidArgument("context: a stream was given for the cpu, but only a cuda device takes one");
  }
  return options;  // NOLINT(bugprone-return-const-ref-from-parameter): used within the caller's expression.
}

}  // namespace

namespace detail {

ContextState::ContextState(const ContextOptions& options)
    : device(options.device.is_cuda() ? options.device : Device::cpu()),
      threads(options.threads.value_or(tbb::info::default_concurrency())),
      // oneTBB prints a warning when asked for more threads than there are processors.
      concurrency(std::min(threads, tbb::info::default_concurrency())),
      should_stop(options.should_stop),
      allocate_result(options.allocate_result),
      arena(concurrency) {
  if constexpr (VERGENCE_WITH_CUDA) {
    if (device.is_cuda()) {
      stream = std::make_shared<GpuStream>(device, options.stream);
      device_pool_ = std::make_shared<Pool>(make_gpu_memory(stream), options.memory_limit);
      host_pool_ = std::make_shared<Pool>(make_host_memory());
      pinned_pool_ = std::make_shared<Pool>(make_pinned_memory(stream));
      return;
    }
  }
  device_pool_ = host_pool_ = pinned_pool_ = std::make_shared<Pool>(make_host_memory(), options.memory_limit);
}

ContextState::~ContextState() {
  for (const auto& pool : {device_pool_, host_pool_, pinned_pool_}) pool->close();
}

Pool& ContextState::pool(Memory memory) const {
  if (is_on_device(memory)) return *device_pool_;
  return memory == Memory::host ? *host_pool_ : *pinned_pool_;
}

}  // namespace detail

Context::Context(const ContextOptions& options)
    : state_(std::make_shared<detail::ContextState>(checked(options))) {}

Device Context::device() const { return state_->device; }

CUstream_st* Context::stream() const { return state_->stream ? state_->stream->handle() : nullptr; }

int Context::threads() const { return state_->threads; }

void Context::synchronize() const {
  if constexpr (VERGENCE_WITH_CUDA) {
    if (!state_->stream) return;
    stop_or_await_stream(*this);
    state_->stream->synchronize();
  }
}

Buffer Context::allocate(std::size_t bytes, Memory memory) {
  Buffer buffer;
  if (bytes > 0) {
    buffer.block_ = state_->pool(memory).allocate(
        static_cast<std::int64_t>(std::min<std::size_t>(bytes, too_many_bytes)));
  }
  buffer.size_ = bytes;
  buffer.device_ = is_on_device(memory) ? device() : Device::cpu();
  return buffer;
}

void Context::empty_cache() {
  for (const Memory memory : {Memory::device, Memory::host, Memory::pinned}) state_->pool(memory).trim();
}

MemoryUsage Context::memory_usage() const { return state_->pool(Memory::device).usage(); }

void require_memory(const Context& context, std::int64_t bytes, std::string_view job) {
  context.state().pool(Memory::device).require(bytes, job);
}

bool should_stop(const Context& context) {
  return context.state().should_stop && context.state().should_stop();
}

void stop_if_asked(const Context& context) {
  if (should_stop(context)) throw Interrupted("the call was stopped, as the context's should_stop asked");
}

#if VERGENCE_WITH_CUDA
void stop_or_await_stream(const Context& context) {
  if (!context.state().should_stop) return;
  context.state().stream->check_can_wait("synchronize: the call");
  // Not until the stream is idle, which it may never be if other threads feed it.
  StreamMark end(context);
  end.set(context);
  while (!end.is_reached()) {
    stop_if_asked(context);
    std::this_thread::yield();
  }
}

bool is_capturing(const Context& context) { return context.state().stream->current_capture() != nullptr; }
#endif

int multiprocessor_count(const Context& context) { return context.state().stream->multiprocessors(); }

int shared_memory_limit(const Context& context) { return context.state().stream->shared_memory_limit(); }

bool can_launch_early(const Context& context) { return context.state().stream->can_launch_early(); }

}  // namespace vergence
