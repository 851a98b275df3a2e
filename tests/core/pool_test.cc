// The pool's policy, on memory that only exists as numbers.
#include "core/pool.h"

#include <chrono>
#include <random>
#include <thread>

#include "support/errors.h"

namespace vergence::test {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

struct FakeDevice {
  std::int64_t capacity = 100'000 * mebibyte;
  std::atomic<std::int64_t> held = 0;
  int allocations = 0;
  int queries = 0;
  bool busy = false;
  bool stream_ordered = true;
  bool overcommits = false;
  std::shared_ptr<CapturedGraph> capture;
};

class FakeAllocation final : public Allocation {
 public:
  FakeAllocation(FakeDevice& device, std::int64_t size) : Allocation(this, size), device_(device) {
    device_.held += size;
    ++device_.allocations;
  }
  ~FakeAllocation() override {
    EXPECT_EQ(device_.capture, nullptr) << "Freed during a capture";
    device_.held -= size();
  }
  bool is_busy() const override { return device_.busy; }

 private:
  FakeDevice& device_;
};

class FakeSource final : public MemorySource {
 public:
  explicit FakeSource(FakeDevice& device) : device_(device) {}

  std::unique_ptr<Allocation> allocate(std::int64_t bytes) override {
    if (!device_.overcommits && device_.held + bytes > device_.capacity) return nullptr;
    return std::make_unique<FakeAllocation>(device_, bytes);
  }
  std::int64_t available() const override {
    ++device_.queries;
    return device_.capacity - device_.held;
  }
  std::string name() const override { return "the fake"; }
  std::shared_ptr<CapturedGraph> current_capture() override { return device_.capture; }
  bool is_stream_ordered() const override { return device_.stream_ordered; }
  bool overcommits() const override { return device_.overcommits; }

 private:
  FakeDevice& device_;
};

class PoolPolicy : public ::testing::Test {
 protected:
  /// Two phases, as a real operation has.
  void run_job(std::int64_t scale) {
    const auto result = pool->allocate(4 * scale);
    pool->allocate(3 * scale);
    const auto volume = pool->allocate(64 * scale);
    pool->allocate(scale);
  }

  template <class Work>
  std::shared_ptr<CapturedGraph> capture(const Work& work) {
    device.capture = std::make_shared<CapturedGraph>();
    work();
    return std::exchange(device.capture, nullptr);
  }

  void* borrow_once(std::int64_t bytes) { return pool->allocate(bytes).get(); }

  FakeDevice device;
  std::shared_ptr<Pool> pool = std::make_shared<Pool>(std::make_unique<FakeSource>(device));
};

TEST_F(PoolPolicy, StaysFlatUnderCallsOfMixedSizes) {
  std::mt19937 random(1);
  for (int call = 0; call < 2000; ++call) {
    run_job(std::uniform_int_distribution<std::int64_t>(1, 4096 * (call + 1LL))(random));
    ASSERT_EQ(pool->usage().reserved, device.held);
    ASSERT_LE(device.held, 2 * pool->usage().peak_in_use + Pool::spare_bytes);
  }
}

TEST_F(PoolPolicy, StaysWarmUnderACycleOfSizes) {
  const auto cycle = [&] {
    for (const std::int64_t pixels : {640 * 480, 1280 * 720, 1920 * 1080, 1600 * 900, 320 * 240})
      run_job(pixels);
  };
  cycle();
  cycle();
  const int allocations = device.allocations;
  cycle();
  EXPECT_EQ(device.allocations, allocations);
}

TEST_F(PoolPolicy, DoesNotSpendALargeBlockOnASmallRequest) {
  const void* large = borrow_once(1000);
  EXPECT_EQ(borrow_once(500), large);
  EXPECT_NE(borrow_once(499), large);
}

TEST_F(PoolPolicy, EmptiesItsCacheBeforeGivingUp) {
  device.capacity = 1000;
  borrow_once(600);
  const auto kept = pool->allocate(700);
  EXPECT_THAT([&] { borrow_once(400); }, throws<OutOfMemory>("400 bytes", "the fake", "only 300 bytes"));
  EXPECT_NE(borrow_once(300), nullptr);
}

TEST_F(PoolPolicy, EmptiesItsCacheBeforeOvercommitting) {
  device.capacity = 1000 * mebibyte;
  device.overcommits = true;
  borrow_once(600 * mebibyte);
  borrow_once(700 * mebibyte);
  EXPECT_EQ(device.held, 700 * mebibyte);
}

TEST_F(PoolPolicy, PassesOverBlocksThatQueuedWorkStillUses) {
  const void* first = borrow_once(100);
  device.busy = true;
  const auto second = pool->allocate(100);
  EXPECT_NE(second.get(), first);
  device.busy = false;
  EXPECT_EQ(borrow_once(100), first);
}

TEST_F(PoolPolicy, AsksTheSystemOnlyAboutALargerJob) {
  device.capacity = 1000;
  pool->require(900, "job");
  borrow_once(800);
  pool->require(900, "job");
  EXPECT_EQ(device.queries, 1);
  pool->require(1000, "job");
  EXPECT_THAT([&] { pool->require(1001, "job"); },
              throws<OutOfMemory>("job needs 1001 bytes", "only 1000 bytes"));
  const auto kept = pool->allocate(800);
  EXPECT_THAT([&] { pool->require(900, "job"); }, throws<OutOfMemory>("only 200 bytes"));
}

TEST_F(PoolPolicy, FreesBlocksAsTheyComeBackOnceClosed) {
  auto first = pool->allocate(100);
  const auto second = pool->allocate(10);
  borrow_once(1000);
  pool->close();
  EXPECT_EQ(device.held, 110);
  first.reset();
  EXPECT_EQ(device.held, 10);
}

TEST_F(PoolPolicy, LeavesCapturedMemoryToTheGraphUntilItEnds) {
  const void* scratch = nullptr;
  std::shared_ptr<void> result;
  const auto graph = capture([&] {
    result = pool->allocate(100);
    scratch = borrow_once(100);
  });
  const void* output = result.get();
  result.reset();
  pool->trim();
  EXPECT_EQ(device.held, 200);
  const auto other_graph =
      capture([&] { EXPECT_THAT(borrow_once(100), ::testing::Not(::testing::AnyOf(scratch, output))); });
  const auto outside = pool->allocate(100);
  EXPECT_EQ(device.allocations, 4);

  graph->end();
  EXPECT_THAT(borrow_once(100), ::testing::AnyOf(scratch, output));
}

TEST_F(PoolPolicy, CapturesWarmCallsWithNoNewMemory) {
  run_job(1000);
  device.capacity = device.held;
  const int allocations = device.allocations;
  capture([&] {
    for (int call = 0; call < 3; ++call) {
      pool->require(device.capacity, "job");
      run_job(1000);
    }
  });
  EXPECT_EQ(device.allocations, allocations);
}

TEST_F(PoolPolicy, NeverFreesDuringACapture) {
  device.capacity = 1000;
  borrow_once(600);
  capture([&] {
    pool->trim();
    EXPECT_THAT([&] { borrow_once(700); }, throws<OutOfMemory>("only 400 bytes"));
  });
}

TEST_F(PoolPolicy, KeepsWhatACaptureMayReadOnEveryReplay) {
  auto older = pool->allocate(100);
  const void* input = older.get();
  capture([&] {
    older.reset();
    EXPECT_NE(borrow_once(100), input);
  });
  device.stream_ordered = false;
  capture([&] { EXPECT_NE(borrow_once(100), borrow_once(100)); });
}

TEST_F(PoolPolicy, KeepsABlockUntilBothItsGraphsEnd) {
  std::shared_ptr<void> handed_on;
  const auto writer = capture([&] { handed_on = pool->allocate(100); });
  const auto reader = capture([&] { handed_on.reset(); });
  writer->end();
  pool->trim();
  EXPECT_EQ(device.held, 100);
  reader->end();
  pool->trim();
  EXPECT_EQ(device.held, 0);
}

TEST_F(PoolPolicy, MayBeOutlivedByAGraph) {
  const auto graph = capture([&] { borrow_once(100); });
  pool.reset();
  EXPECT_EQ(device.held, 100);
  graph->end();
  for (int wait = 0; wait < 10'000 && device.held > 0; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_EQ(device.held, 0);
}

}  // namespace
}  // namespace vergence::test
