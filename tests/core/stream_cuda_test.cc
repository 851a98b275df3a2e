// Ordering with the stream, and capture in CUDA graphs.
#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "bytes.h"
#include "core/require_memory.h"
#include "core/stream_mark.h"
#include "core/upload.h"
#include "support/cuda_graph.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using namespace std::chrono_literals;
using Streams = GpuTest;
using Graphs = GpuTest;
using OwnedStream = std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)>;

constexpr std::size_t size = 100'000;

OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  cuda_check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return {stream, cudaStreamDestroy};
}

void queue_fill(const Context& context, const Buffer& buffer, int value) {
  cuda_check(cudaMemsetAsync(buffer.data(), value, buffer.size(), context.stream()), "filling a buffer");
}

/// Holds a stream up. It gives way after a while, so that a call that waits fails instead of hanging.
class Gate {
 public:
  explicit Gate(cudaStream_t stream) : stream_(stream) {
    const cudaHostFn_t wait = [](void* erased) {
      auto& gate = *static_cast<Gate*>(erased);
      gate.gave_way_ = gate.opened_.wait_for(5s) == std::future_status::timeout;
    };
    cuda_check(cudaLaunchHostFunc(stream, wait, this), "holding a stream up");
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    open_.set_value();
    EXPECT_EQ(cudaStreamSynchronize(stream_), cudaSuccess);
    EXPECT_FALSE(gave_way_) << "A call waited for the stream";
  }

 private:
  cudaStream_t stream_;
  std::promise<void> open_;
  std::future<void> opened_ = open_.get_future();
  std::atomic<bool> gave_way_ = false;
};

/// Reverses `input` through scratch memory, with both the copy engine and the kernel.
Buffer reversed(Context& context, const Buffer& input) {
  require_memory(context, 2 * size, "reverse");
  const Buffer scratch = context.allocate(size);
  Buffer result = context.allocate(size);
  copy(context, row_of(input), row_of(scratch));
  MutableImageView backwards = row_of(result);
  backwards.data += size - 1;
  backwards.strides.column = -1;
  copy(context, row_of(scratch), backwards);
  return result;
}

Bytes reversed(const Bytes& bytes) { return {bytes.rbegin(), bytes.rend()}; }

TEST_F(Streams, WarmCallsQueueBehindTheCallersWorkWithoutWaiting) {
  const OwnedStream stream = make_stream();
  Context context({.device = Device::cuda(), .stream = stream.get()});
  EXPECT_EQ(context.stream(), stream.get());
  const Buffer first = context.allocate(size);
  const Buffer second = context.allocate(size);
  const auto fill_through_scratch = [&](const Buffer& output, int value) {
    require_memory(context, size, "fill");
    const Buffer scratch = context.allocate(size);
    queue_fill(context, scratch, value);
    copy(context, row_of(scratch), row_of(output));
  };
  fill_through_scratch(first, 9);
  context.synchronize();
  {
    const Gate gate(stream.get());
    fill_through_scratch(first, 1);
    fill_through_scratch(second, 2);
  }
  EXPECT_EQ(context.memory_usage().reserved, std::int64_t{3 * size});
  EXPECT_TRUE(read(context, first) == Bytes(size, 1));
  EXPECT_TRUE(read(context, second) == Bytes(size, 2));
}

TEST_F(Streams, TheDefaultStreamMayBeLent) {
  Context context({.device = Device::cuda(), .stream = nullptr});
  EXPECT_EQ(context.stream(), nullptr);
  const Bytes bytes = random_bytes(size, 1);
  EXPECT_TRUE(read(context, reversed(context, buffer_with(context, bytes))) == reversed(bytes));
}

TEST_F(Streams, PinnedMemoryIsNotReusedWhileQueuedWorkReadsIt) {
  const Bytes first = random_bytes(size, 1);
  const Bytes second = random_bytes(size, 2);
  const auto upload_both = [&] {
    return std::array{upload_table(context(), first.data(), size),
                      upload_table(context(), second.data(), size)};
  };
  {
    // Allocating from the driver may wait for the stream, so warm both blocks first.
    const std::array staging{context().allocate(size, Memory::pinned),
                             context().allocate(size, Memory::pinned)};
    upload_both();
  }
  context().synchronize();
  std::array<Buffer, 2> uploaded;
  {
    const Gate gate(context().stream());
    uploaded = upload_both();
  }
  EXPECT_TRUE(read(context(), uploaded[0]) == first);
  EXPECT_TRUE(read(context(), uploaded[1]) == second);
}

TEST_F(Graphs, ReplayBetweenOtherCalls) {
  for (const bool warm : {false, true}) {
    Context context(Device::cuda());
    const Buffer input = buffer_with(context, Bytes(size));
    const auto pipeline = [&] { return reversed(context, reversed(context, reversed(context, input))); };
    if (warm) pipeline();
    const std::int64_t reserved = context.memory_usage().reserved;
    Buffer output;
    const CudaGraph graph(context, [&] { output = pipeline(); });
    if (warm) {
      EXPECT_EQ(context.memory_usage().reserved, reserved);
    }

    for (unsigned seed = 0; seed < 4; ++seed) {
      const Bytes bytes = random_bytes(size, seed);
      context.empty_cache();
      write(context, bytes, input);
      // Were these the graph's scratch memory, the replay would overwrite them.
      const std::array bystanders{buffer_with(context, Bytes(size, 7)), buffer_with(context, Bytes(size, 7))};
      graph.replay();
      EXPECT_TRUE(read(context, output) == reversed(bytes));
      for (const Buffer& bystander : bystanders) EXPECT_TRUE(read(context, bystander) == Bytes(size, 7));
    }
  }
}

TEST_F(Graphs, GiveTheirMemoryBackWhenDestroyed) {
  {
    const CudaGraph graph(context(), [&] { queue_fill(context(), context().allocate(size), 1); });
    context().empty_cache();
    EXPECT_EQ(context().memory_usage().reserved, std::int64_t{size});
    graph.replay();
  }
  // CUDA reports the end from a thread of its own, and may put that off until the next wait.
  for (int wait = 0; wait < 5000 && context().memory_usage().reserved > 0; ++wait) {
    std::this_thread::sleep_for(1ms);
    context().synchronize();
    context().empty_cache();
  }
  EXPECT_EQ(context().memory_usage().reserved, 0);
}

TEST_F(Graphs, MayOutliveTheContextAndKeepTheirTables) {
  const Bytes first = random_bytes(size, 1);
  const Bytes second = random_bytes(size, 2);
  const std::array outputs{context().allocate(size), context().allocate(size)};
  std::optional<Context> maker(ContextOptions{.device = Device::cuda(), .stream = context().stream()});
  const CudaGraph graph(*maker, [&] {
    copy(*maker, row_of(upload_table(*maker, first.data(), size)), row_of(outputs[0]));
    copy(*maker, row_of(upload_table(*maker, second.data(), size)), row_of(outputs[1]));
  });
  maker.reset();
  graph.replay();
  EXPECT_TRUE(read(context(), outputs[0]) == first);
  EXPECT_TRUE(read(context(), outputs[1]) == second);
}

TEST_F(Graphs, RefuseCallsThatWaitAndStayValid) {
  const Buffer buffer = context().allocate(size);
  const CudaGraph graph(context(), [&] {
    EXPECT_THAT([&] { read(context(), buffer); }, throws<InvalidArgument>("copy", "cannot capture"));
    EXPECT_THAT([&] { context().synchronize(); }, throws<InvalidArgument>("synchronize", "cannot capture"));
    context().empty_cache();
    queue_fill(context(), buffer, 5);
  });
  graph.replay();
  EXPECT_TRUE(read(context(), buffer) == Bytes(size, 5));
}

TEST_F(Graphs, AreCapturedWhileAnotherThreadWorks) {
  const Bytes bytes = random_bytes(size, 1);
  Context other(Device::cuda());
  const Buffer input = buffer_with(context(), bytes);
  Buffer output;
  const CudaGraph graph(context(), [&] {
    output = reversed(context(), input);
    const auto work = [&] { return read(other, reversed(other, buffer_with(other, bytes))); };
    EXPECT_TRUE(std::async(std::launch::async, work).get() == reversed(bytes));
  });
  graph.replay();
  EXPECT_TRUE(read(context(), output) == reversed(bytes));
}

TEST_F(Streams, AWaitCanBeStopped) {
  std::atomic<bool> stop = false;
  Context context({.device = Device::cuda(), .should_stop = [&] { return stop.load(); }});
  const Buffer buffer = context.allocate(size);
  queue_fill(context, buffer, 4);
  {
    const Gate gate(context.stream());
    stop = true;
    EXPECT_THROW(context.synchronize(), Interrupted);
    EXPECT_THROW(read(context, buffer), Interrupted);
  }
  stop = false;
  EXPECT_TRUE(read(context, buffer) == Bytes(size, 4));
}

TEST_F(Streams, AMarkIsReachedAfterTheWorkBeforeIt) {
  const OwnedStream other = make_stream();
  StreamMark mark(context());
  {
    const Gate gate(context().stream());
    mark.set(context());
    mark.hold_back(other.get());
    EXPECT_FALSE(mark.is_reached());
    EXPECT_TRUE(is_pending(cudaStreamQuery(other.get())));
  }
  EXPECT_TRUE(mark.is_reached());
}

}  // namespace
}  // namespace vergence::test
