#include "support/device_test.h"

#include <cstdlib>
#include <limits>
#include <string_view>

namespace vergence::test {
namespace {

bool is_switched_on(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace

void open_context(Device device, std::optional<Context>& context) {
  if (device.is_cuda()) {
    const GpuList list = list_gpus();
    if (list.gpus.empty()) {
      ASSERT_FALSE(is_switched_on("VERGENCE_REQUIRE_GPU")) << "No GPU: " << list.why_none;
      GTEST_SKIP() << "No GPU: " << list.why_none;
    }
  }
  ContextOptions options{.device = device};
  // Under any limit the pool reuses only blocks of exactly the size asked for.
  if (is_switched_on("VERGENCE_EXACT_ALLOCATIONS")) {
    options.memory_limit = std::numeric_limits<std::int64_t>::max();
  }
  context.emplace(options);
}

std::string device_suffix(const ::testing::TestParamInfo<Device>& info) {
  return info.param.is_cuda() ? "cuda" : "cpu";
}

}  // namespace vergence::test
