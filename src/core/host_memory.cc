#include <sys/mman.h>

#include <cstdlib>

#include "core/host_capacity.h"
#include "core/memory_source.h"

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>  // Its macros do nothing in an ordinary build.
#else
#define ASAN_POISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#define ASAN_UNPOISON_MEMORY_REGION(address, size) ((void)(address), (void)(size))
#endif

namespace vergence {
namespace {

constexpr std::size_t alignment = 256;
/// From here on blocks are mapped, so that freeing one always shrinks the process.
constexpr std::int64_t least_mapped_bytes = std::int64_t{256} << 10;
/// Linux grants more than it has and kills the process later, so from here on we look first.
constexpr std::int64_t least_checked_bytes = std::int64_t{64} << 20;
/// Follows a mapped block, for AddressSanitizer to catch overruns in.
constexpr std::int64_t red_zone_bytes = 256;

class HostAllocation final : public Allocation {
 public:
  HostAllocation(void* data, std::int64_t size) : Allocation(data, size) { poison(); }
  ~HostAllocation() override {
    ASAN_UNPOISON_MEMORY_REGION(data(), extent());
    if (is_mapped()) {
      munmap(data(), extent());
    } else {
      std::free(data());
    }
  }

  void on_lend(std::int64_t bytes) override { ASAN_UNPOISON_MEMORY_REGION(data(), bytes); }
  void on_return() override { poison(); }

 private:
  bool is_mapped() const { return size() >= least_mapped_bytes; }
  std::int64_t extent() const { return size() + (is_mapped() ? red_zone_bytes : 0); }
  void poison() const { ASAN_POISON_MEMORY_REGION(data(), extent()); }
};

class HostMemory final : public MemorySource {
 public:
  std::unique_ptr<Allocation> allocate(std::int64_t bytes) override {
    if (bytes >= least_checked_bytes && bytes >= available()) return nullptr;
    void* data = nullptr;
    if (bytes < least_mapped_bytes) {
      if (posix_memalign(&data, alignment, bytes) != 0) return nullptr;
    } else {
      data =
          mmap(nullptr, bytes + red_zone_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (data == MAP_FAILED) return nullptr;
      madvise(data, bytes + red_zone_bytes, MADV_HUGEPAGE);  // Only a hint, which a kernel may decline.
    }
    return std::make_unique<HostAllocation>(data, bytes);
  }

  std::int64_t available() const override { return available_host_memory(); }
  std::string name() const override { return "the host"; }
  bool overcommits() const override { return true; }
};

}  // namespace

std::unique_ptr<MemorySource> make_host_memory() { return std::make_unique<HostMemory>(); }

}  // namespace vergence
