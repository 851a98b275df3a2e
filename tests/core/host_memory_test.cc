#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstring>
#include <fstream>

#include "core/host_capacity.h"
#include "vergence/context.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace vergence::test {
namespace {

namespace fs = std::filesystem;

/// A made-up /proc and /sys, of a machine with 8,192,000 bytes free.
class HostCapacity : public ::testing::Test {
 protected:
  void SetUp() override { put("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable: 8000 kB\n"); }
  void TearDown() override { fs::remove_all(root); }

  void put(const fs::path& file, std::string_view text) const {
    fs::create_directories(root / file.parent_path());
    std::ofstream(root / file) << text;
  }

  fs::path root = fs::path(::testing::TempDir()) / ("vergence-capacity-" + std::to_string(getpid()));
};

TEST_F(HostCapacity, IsPhysicalMemoryWithoutALimit) {
  put("proc/self/cgroup", "0::/\n");
  put("sys/fs/cgroup/memory.max", "max\n");
  EXPECT_EQ(available_host_memory(root), 8'192'000);
}

TEST_F(HostCapacity, IsBoundedWithoutProc) {
  fs::remove_all(root / "proc");
  EXPECT_GT(available_host_memory(root), 0);
  EXPECT_LT(available_host_memory(root), std::int64_t{1} << 46);
}

TEST_F(HostCapacity, KeepsToTheTightestEnclosingControlGroup) {
  put("proc/self/cgroup", "0::/jobs/ours\n");
  put("sys/fs/cgroup/jobs/ours/memory.max", "6000\n");
  put("sys/fs/cgroup/jobs/memory.max", "5000\n");
  put("sys/fs/cgroup/jobs/memory.stat", "anon_thp 7\nanon 1000\nfile 3000\n");
  EXPECT_EQ(available_host_memory(root), 4000);
}

TEST_F(HostCapacity, KeepsToAContainersVersion1ControlGroup) {
  put("proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1\n");
  put("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  put("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 2000\n");
  EXPECT_EQ(available_host_memory(root), 3000);
}

TEST_F(HostCapacity, KeepsToTheAddressSpaceLimit) {
  constexpr std::int64_t limit_kib = std::int64_t{1} << 40;  // Far above what the process really maps.
  put("proc/self/status", "VmSize:\t" + std::to_string(limit_kib - 2) + " kB\n");
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
  const rlimit lowered{limit_kib * 1024, before.rlim_max};
  if (setrlimit(RLIMIT_AS, &lowered) != 0) GTEST_SKIP() << "The address space is limited already";
  EXPECT_EQ(available_host_memory(root), 2048);
  EXPECT_EQ(setrlimit(RLIMIT_AS, &before), 0);
}

TEST(HostMemory, DoesNotFaultOnceWarm) {
  Context context;
  const auto faults_of_a_call = [&] {
    rusage before{};
    rusage after{};
    const Buffer buffer = context.allocate(std::size_t{96} << 20);
    getrusage(RUSAGE_THREAD, &before);
    std::memset(buffer.data(), 1, buffer.size());
    getrusage(RUSAGE_THREAD, &after);
    return after.ru_minflt - before.ru_minflt;
  };
  faults_of_a_call();
  EXPECT_LT(faults_of_a_call(), 8);  // Cold, even huge pages take 48.
}

#ifdef __SANITIZE_ADDRESS__
TEST(HostMemory, IsPoisonedPastItsEndAndOnceReleased) {
  for (const std::size_t bytes : {1000, 1 << 20}) {
    Context context;
    for (const std::size_t size : {bytes, bytes - 3}) {
      Buffer buffer = context.allocate(size);
      char* data = static_cast<char*>(buffer.data());
      EXPECT_EQ(__asan_region_is_poisoned(data, size + 1), data + size);
      buffer = {};
      EXPECT_TRUE(__asan_address_is_poisoned(data));
    }
  }
}
#endif

}  // namespace
}  // namespace vergence::test
