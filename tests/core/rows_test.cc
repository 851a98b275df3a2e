#include "core/rows.h"

#include "bytes.h"
#include "core/upload.h"
#include "random_layout.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

static_assert(std::is_trivially_copyable_v<Plane<const float>>);

VG_DEVICE_SUITE(Rows);

TEST_P(Rows, BorrowARegionOnTheDevice) {
  const Image<std::uint16_t> image(context(), {20, 10, 3}, {.pitched = true});
  const ImageView region = image.view().region({1, 2, 7, 5});
  const InputRows rows(context(), region, "test");
  const Plane<const std::uint16_t> plane = rows.plane<std::uint16_t>();
  EXPECT_EQ(plane.row(1), image.row(3) + 3);
  EXPECT_EQ(plane.width, 7);
  EXPECT_EQ(plane.height, 5);
  EXPECT_EQ(InputRows::bytes_needed(context(), region), 0);
}

TEST_P(Rows, HoldThePixelsOfAnyLayout) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Layout layout = random_layout(random, ElementType::f32, random_layout(random, 9).shape);
    const Bytes input = random_bytes(layout.buffer_bytes, seed);
    const Buffer buffer = buffer_with(context(), input, seed % 2 == 0 ? Memory::device : Memory::host);
    const ImageView source = layout.view(buffer.data(), buffer.device());
    const std::int64_t in_use = context().memory_usage().in_use;
    const InputRows rows(context(), source, "test");
    ASSERT_EQ(context().memory_usage().in_use - in_use, InputRows::bytes_needed(context(), source));

    Bytes expected;
    for (const std::int64_t offset : layout.byte_offsets()) expected.push_back(input[offset]);
    Bytes actual(expected.size());
    const Shape row{layout.shape.width * layout.shape.channels * 4, 1};
    std::uint8_t* next = actual.data();
    for (std::int64_t image = 0; image < layout.shape.batch; ++image) {
      const Plane<const float> plane = rows.plane<float>(image);
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(plane.data) % alignof(float), 0U);
      for (int y = 0; y < plane.height; ++y, next += row.width) {
        copy(context(), view_of(reinterpret_cast<const std::uint8_t*>(plane.row(y)), row, device()),
             view_of(next, row));
      }
    }
    ASSERT_EQ(actual, expected);
  }
}

TEST_P(Rows, NameTheInputThatIsOnAnotherGpu) {
  const float pixel = 0;
  EXPECT_THAT(
      [&] { return InputRows(context(), view_of(&pixel, {1, 1}, Device::cuda(2)), "blur: the image"); },
      throws<InvalidArgument>("blur: the image is on cuda:2"));
}

TEST_P(Rows, RefuseAPlaneThatTheViewIsNot) {
  const Image<float> image(context(), {4, 4});
  ImageView view = image.view();
  EXPECT_THAT([&] { plane_of<const std::int32_t>(view); }, throws<InvalidType>("f32", "i32"));
  EXPECT_THAT([&] { plane_of<const float>(view, 1); }, throws<InvalidArgument>("batch of 1"));
  view.shape.height = 1LL << 31;
  EXPECT_THAT([&] { plane_of<const float>(view); }, throws<InvalidArgument>("4x2147483648", "2147483647"));
  view.strides.column = 8;
  EXPECT_THAT([&] { plane_of<const float>(view); }, throws<InvalidArgument>("contiguous"));
}

TEST_P(Rows, TablesAreReadAtTheCall) {
  Bytes table{1, 2, 3};
  const Buffer uploaded = upload_table(context(), table.data(), table.size());
  table[0] = 9;
  EXPECT_EQ(uploaded.device(), device());
  EXPECT_EQ(read(context(), uploaded), (Bytes{1, 2, 3}));
}

}  // namespace
}  // namespace vergence::test
