#include "support/device_test.h"
#include "vergence/integral.h"

namespace vergence::test {
namespace {

using BoxSumOnGpu = GpuTest;

__global__ void sum_box(ImageView table, Region box, std::uint32_t* sum) {
  *sum = box_sum<std::uint32_t>(table, box, 1);
}

TEST_F(BoxSumOnGpu, IsRightWhereTheTableHasWrapped) {
  const std::uint16_t pixel[] = {1, 60000};
  const ImageView image{reinterpret_cast<const std::byte*>(pixel),
                        ElementType::u16,
                        Device::cpu(),
                        {500, 400, 2},
                        {.channel = 2}};
  const AnyImage table = integral(context(), image, {.dtype = ElementType::u32});
  Image<std::uint32_t> sum(context(), {1, 1});
  sum_box<<<1, 1, 0, context().stream()>>>(table, {200, 170, 300, 230}, sum.data());
  EXPECT_EQ(*to_host(context(), sum).data(), 60000U * 300 * 230);
}

}  // namespace
}  // namespace vergence::test
