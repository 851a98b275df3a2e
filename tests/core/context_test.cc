#include "vergence/context.h"

#include <future>

#include "bytes.h"
#include "core/require_memory.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

VG_DEVICE_SUITE(Contexts);

TEST(ContextOptions, AreChecked) {
  EXPECT_THAT([] { return Context({.threads = 0}); }, throws<InvalidArgument>("threads is 0", "at least 1"));
  EXPECT_THAT([] { return Context({.memory_limit = -5}); }, throws<InvalidArgument>("memory_limit is -5"));
  EXPECT_THAT([] { return Context({.stream = nullptr}); }, throws<InvalidArgument>("stream", "cuda"));
}

TEST_P(Contexts, GiveAlignedMemoryAndUseItAgain) {
  for (const Memory memory : {Memory::device, Memory::host, Memory::pinned}) {
    for (const std::size_t bytes : {1, 1000, 3'000'001}) {
      const void* first = context().allocate(bytes, memory).data();
      context().synchronize();
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first) % 256, 0U);
      EXPECT_EQ(context().allocate(bytes, memory).data(), first);
    }
  }
}

TEST_P(Contexts, AccountForTheirMemory) {
  const Buffer kept = context().allocate(1000);
  context().allocate(5000);
  EXPECT_EQ(context().memory_usage().in_use, 1000);
  EXPECT_EQ(context().memory_usage().peak_in_use, 6000);
  EXPECT_EQ(context().memory_usage().reserved, 6000);
  context().empty_cache();
  EXPECT_EQ(context().memory_usage().reserved, 1000);
}

TEST_P(Contexts, KeepToTheirLimit) {
  Context limited({.device = device(), .memory_limit = 10 * mebibyte});
  limited.allocate(9 * mebibyte);
  const Buffer kept = limited.allocate(6 * mebibyte);
  const auto refusal = throws<OutOfMemory>("needs 5.00 MiB", "only 4.00 MiB", "limit of 10.00 MiB");
  EXPECT_THAT([&] { limited.allocate(5 * mebibyte); }, refusal);
  EXPECT_THAT([&] { require_memory(limited, 5 * mebibyte, "a job"); }, refusal);
  require_memory(limited, 4 * mebibyte, "a job");
  limited.allocate(4 * mebibyte);
  EXPECT_EQ(limited.memory_usage().reserved, 10 * mebibyte);
}

TEST_P(Contexts, RefuseMoreThanTheDeviceHasAndCarryOn) {
  constexpr std::int64_t too_much = std::int64_t{1} << 46;
  EXPECT_THAT([&] { require_memory(context(), too_much, "blur: a huge image"); },
              throws<OutOfMemory>("blur: a huge image needs 64.00 TiB", "is available"));
  EXPECT_THAT([&] { context().allocate(too_much, Memory::pinned); }, throws<OutOfMemory>("64.00 TiB"));
  EXPECT_THAT([&] { context().allocate(SIZE_MAX, Memory::host); }, throws<OutOfMemory>("8 EiB or more"));
  EXPECT_THAT([&] { context().allocate(too_much); }, throws<OutOfMemory>("64.00 TiB", "is available"));
  const Bytes bytes = random_bytes(100, 1);
  EXPECT_EQ(read(context(), buffer_with(context(), bytes)), bytes);
}

TEST_P(Contexts, MayBeOutlivedByTheirBuffers) {
  const Bytes bytes = random_bytes(mebibyte, 1);
  for (const Memory memory : {Memory::device, Memory::pinned}) {
    std::optional<Context> maker(device());
    const Buffer buffer = buffer_with(*maker, bytes, memory);
    maker.reset();
    EXPECT_TRUE(read(context(), buffer) == bytes);
  }
}

TEST_P(Contexts, WorkFromSeparateThreads) {
  const auto round_trips = [](Device device, unsigned seed) {
    Context own(device);
    int intact = 0;
    for (unsigned i = 0; i < 200; ++i) {
      const Bytes bytes = random_bytes(1 + i * 97, seed + i);
      const Buffer copied = own.allocate(bytes.size());
      copy(own, row_of(buffer_with(own, bytes)), row_of(copied));
      intact += read(own, copied) == bytes ? 1 : 0;
    }
    return intact;
  };
  auto other = std::async(std::launch::async, round_trips, device(), 1000);
  EXPECT_EQ(round_trips(device(), 0), 200);
  EXPECT_EQ(other.get(), 200);
}

TEST_P(Contexts, TakeBuffersBackFromAnyThread) {
  std::vector<Buffer> buffers(2000);
  for (Buffer& buffer : buffers) buffer = context().allocate(64);
  auto releasing = std::async(std::launch::async, [&] { buffers.clear(); });
  for (int i = 0; i < 2000; ++i) context().allocate(64);
  releasing.get();
  EXPECT_EQ(context().memory_usage().in_use, 0);
}

}  // namespace
}  // namespace vergence::test
