// Fixtures that run one suite on every device, and skip the GPU half where there is no GPU.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <ostream>
#include <string>

#include "vergence/context.h"

namespace vergence {

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
inline void PrintTo(Device device, std::ostream* out) { *out << to_string(device); }

namespace test {

/// Gives `context` a fresh one, or skips the test where the device is missing.
///
/// VERGENCE_REQUIRE_GPU=1 makes a missing GPU a failure. VERGENCE_EXACT_ALLOCATIONS=1 makes each buffer
/// end where its allocation does, so that compute-sanitizer sees every overrun.
void open_context(Device device, std::optional<Context>& context);

/// Owns such a context for each test.
class ContextTest : public ::testing::Test {
 protected:
  void open(Device device) { open_context(device, context_); }
  Context& context() { return *context_; }

 private:
  std::optional<Context> context_;
};

/// For TEST_P, through VG_DEVICE_SUITE.
class DeviceTest : public ContextTest, public ::testing::WithParamInterface<Device> {
 protected:
  void SetUp() override { open(device()); }
  static Device device() { return GetParam(); }
};

/// For TEST_F, where only the GPU is concerned.
class GpuTest : public ContextTest {
 protected:
  void SetUp() override { open(Device::cuda()); }
};

std::string device_suffix(const ::testing::TestParamInfo<Device>& info);

}  // namespace test
}  // namespace vergence

/// Declares `Suite`, whose TEST_Ps run as Suite.Name/cpu and Suite.Name/cuda.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a class name.
#define VG_DEVICE_SUITE(Suite)                                                                       \
  class Suite : public ::vergence::test::DeviceTest {};                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite,                                                                  \
                           ::testing::Values(::vergence::Device::cpu(), ::vergence::Device::cuda()), \
                           ::vergence::test::device_suffix)
// NOLINTEND(bugprone-macro-parentheses)
