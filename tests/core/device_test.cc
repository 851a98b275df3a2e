#include "vergence/device.h"

#include <hwy/highway.h>

#include "core/multiprocessors.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

TEST(Device, ReadsWhatItPrints) {
  for (const Device device : {Device::cpu(), Device::cuda(), Device::cuda(12)}) {
    EXPECT_EQ(parse_device(to_string(device)), device);
  }
  EXPECT_EQ(parse_device("cuda"), Device::cuda(0));
}

TEST(Device, RefusesOtherNames) {
  for (const std::string text : {"", "gpu", "cpu:0", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"}) {
    EXPECT_THAT([&] { parse_device(text); },
                throws<InvalidArgument>('"' + text + '"', "cpu, cuda or cuda:N"));
  }
}

TEST(Device, SaysWhyAGpuCannotBeHad) {
  const GpuList list = list_gpus();
  EXPECT_NE(list.gpus.empty(), list.why_none.empty());
  EXPECT_THAT([] { return Context(Device::cuda(999)); },
              throws<DeviceError>("cuda:999", list.gpus.empty() ? list.why_none : "cuda:0"));
}

TEST(Device, ReportsTheVersion) {
  EXPECT_THAT(std::string(version()), ::testing::MatchesRegex("[0-9]+(\\.[0-9]+){2}"));
}

#ifdef __x86_64__
TEST(Device, DispatchesToBytePopulationCountsWhereTheyExist) {
  const bool has_them = __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vbmi2");
  EXPECT_EQ(simd_target().starts_with("AVX3_"), has_them) << simd_target();
}

TEST(Device, SkipsTargetsWithoutFusedMultiplyAdd) {
  hwy::SetSupportedTargetsForTest(HWY_SSE4 | HWY_SSSE3 | HWY_STATIC_TARGET);
  const std::string target = simd_target();
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_THAT(target, ::testing::Not(::testing::HasSubstr("SSE")));
}
#endif

#ifdef __aarch64__
TEST(Device, DispatchesToNeon) { EXPECT_THAT(simd_target(), ::testing::StartsWith("NEON")); }
#endif

using GpuDevice = GpuTest;

TEST_F(GpuDevice, IsDescribed) {
  const GpuInfo gpu = list_gpus().gpus.front();
  EXPECT_FALSE(gpu.name.empty());
  EXPECT_GE(gpu.compute_capability, 50);
  EXPECT_GT(gpu.memory_bytes, 0);
  EXPECT_GT(multiprocessor_count(context()), 0);
}

}  // namespace
}  // namespace vergence::test
