#include "core/parallel_for.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "support/errors.h"

namespace vergence::test {
namespace {

TEST(ParallelFor, VisitsEachItemOnce) {
  for (const int threads : {1, 2, 300}) {
    const Context context({.threads = threads});
    for (const int count : {0, 1, 7, 10007}) {
      std::vector<std::atomic<int>> visits(count);
      parallel_for(context, count, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t i = begin; i < end; ++i) ++visits[i];
      });
      EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), count);
    }
  }
}

TEST(ParallelFor, KeepsToTheThreadLimit) {
  for (const int threads : {1, 2}) {
    std::atomic<int> running = 0;
    parallel_for(Context({.threads = threads}), 32, [&](std::int64_t /*begin*/, std::int64_t /*end*/) {
      EXPECT_LE(++running, threads);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      --running;
    });
  }
}

TEST(ParallelFor, DoesNotSplitBelowTheGrain) {
  parallel_for(
      Context(), 1000, [](std::int64_t begin, std::int64_t end) { EXPECT_GE(end - begin, 50); }, 100);
}

TEST(ParallelFor, PassesAnExceptionOn) {
  const auto fail_at_the_end = [](std::int64_t /*begin*/, std::int64_t end) {
    if (end == 100) throw InvalidArgument("the last item");
  };
  EXPECT_THAT([&] { parallel_for(Context(), 100, fail_at_the_end); },
              throws<InvalidArgument>("the last item"));
}

TEST(ParallelFor, StopsSoonAfterItIsAsked) {
  for (const int threads : {1, 2}) {
    std::atomic<std::int64_t> done = 0;
    const Context context({.threads = threads, .should_stop = [&] { return done > 0; }});
    const auto count = [&](std::int64_t begin, std::int64_t end) { done += end - begin; };
    EXPECT_THAT([&] { parallel_for(context, 64'000, count); }, throws<Interrupted>("stopped"));
    EXPECT_LE(done, 4'000);
  }
}

TEST(ParallelForDeathTest, UsesOneThreadInAForkedChild) {
  const Context context({.threads = 2});
  const auto count = [&] {
    std::atomic<std::int64_t> done = 0;
    parallel_for(context, 100, [&](std::int64_t begin, std::int64_t end) { done += end - begin; });
    return done.load();
  };
  ASSERT_EQ(count(), 100);
  EXPECT_EXIT(std::_Exit(count() == 100 ? concurrency(context) : 0), ::testing::ExitedWithCode(1), "");
}

}  // namespace
}  // namespace vergence::test
