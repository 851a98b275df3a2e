#include "vergence/image.h"

#include <array>
#include <numeric>

#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using ::testing::ElementsAre;

static_assert(std::is_trivially_copyable_v<ImageView>);
static_assert(!std::is_copy_constructible_v<Image<float>> &&
              std::is_nothrow_move_constructible_v<Image<float>>);

VG_DEVICE_SUITE(Images);

TEST_P(Images, AreTightOrPitched) {
  const Image<std::uint16_t> tight(context(), {43, 5, 3});
  const Image<std::uint16_t> pitched(context(), {43, 5, 3, 2}, {.pitched = true});
  EXPECT_EQ(tight.pitch(), 258);
  EXPECT_EQ(pitched.pitch(), 512);
  EXPECT_EQ(pitched.view().strides.batch, 5 * 512);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pitched.row(1)) % 256, 0U);
}

TEST_P(Images, LieWhereTheyAreAskedTo) {
  EXPECT_EQ(Image<float>(context(), {2, 2}).device(), device());
  EXPECT_EQ(Image<float>(context(), {2, 2}, {.memory = Memory::host}).device(), Device::cpu());
  EXPECT_EQ(Image<float>(context(), {2, 2}, {.memory = Memory::pinned}).device(), Device::cpu());
}

TEST_P(Images, TakeARegionAndComeBackToTheHost) {
  std::array<std::int32_t, 12> pixels{};
  std::iota(pixels.begin(), pixels.end(), 0);
  Image<std::int32_t> image(context(), {2, 2}, {.pitched = true});
  copy(context(), clone(context(), view_of(pixels.data(), {4, 3})).view().region({1, 1, 2, 2}), image);
  const Image<std::int32_t> result = to_host(context(), image);
  EXPECT_THAT(std::vector(result.data(), result.data() + 4), ElementsAre(5, 6, 9, 10));
}

TEST_P(Images, HandTheirMemoryOnWhenMoved) {
  Image<float> first(context(), {16, 16});
  const float* pixels = first.data();
  Image<float> second = std::move(first);
  EXPECT_EQ(second.data(), pixels);
  second = {};
  EXPECT_EQ(context().memory_usage().in_use, 0);
}

TEST_P(Images, MayBeEmpty) {
  const Image<float> empty(context(), {0, 5});
  EXPECT_EQ(to_host(context(), empty).shape(), (Shape{0, 5}));
  EXPECT_EQ(context().memory_usage().reserved, 0);
}

TEST_P(Images, RefuseImpossibleShapes) {
  const auto making = [&](Shape shape, bool pitched = false) {
    return [=, this] { return Image<double>(context(), shape, {.pitched = pitched}).width(); };
  };
  EXPECT_THAT(making({-1, 4}), throws<InvalidArgument>("image", "-1x4", "negative"));
  EXPECT_THAT(making({4, 4, 0}), throws<InvalidArgument>("4x4x0", "channel"));
  EXPECT_THAT(making({1LL << 31, 1LL << 31}), throws<InvalidArgument>("2147483648x2147483648", "8 EiB"));
  EXPECT_THAT(making({1, 1LL << 57}, true), throws<InvalidArgument>("pitch of 256", "8 EiB"));
  EXPECT_THAT(making({1 << 21, 1 << 21}), throws<OutOfMemory>("32.00 TiB", "available"));
}

TEST(ImageView, RefusesARegionOutsideTheImage) {
  std::array<std::uint8_t, 12> pixels{};
  const ImageView view = view_of(pixels.data(), {4, 3});
  for (const Region region :
       {Region{3, 0, 2, 1}, Region{-1, 0, 1, 1}, Region{0, 1, 1, 3}, Region{0, 0, 1, -1},
        Region{1, 0, std::numeric_limits<std::int64_t>::max(), 1}}) {
    EXPECT_THAT([&] { view.region(region); }, throws<InvalidArgument>("region", "4x3 image"));
  }
}

TEST(ImageView, RefusesAPitchShorterThanARow) {
  std::array<float, 12> pixels{};
  EXPECT_THAT([&] { view_of(pixels.data(), {4, 3}, Device::cpu(), 4); },
              throws<InvalidArgument>("pitch is 4", "16 bytes"));
}

TEST(ImageView, TakesBottomUpRows) {
  std::array<std::uint8_t, 3> pixels{1, 2, 3};
  std::array<std::uint8_t, 3> flipped{};
  Context context;
  copy(context, view_of(&pixels[2], {1, 3}, Device::cpu(), -1), view_of(flipped.data(), {1, 3}));
  EXPECT_THAT(flipped, ElementsAre(3, 2, 1));
}

template <class T>
void expect_element(std::string_view name) {
  EXPECT_EQ(to_string(element_type_of<T>()), name);
  EXPECT_EQ(element_size(element_type_of<T>()), sizeof(T));
}

TEST(ImageView, NamesTypesAndShapes) {
  expect_element<std::uint8_t>("u8");
  expect_element<std::uint16_t>("u16");
  expect_element<std::int16_t>("i16");
  expect_element<std::int32_t>("i32");
  expect_element<std::uint32_t>("u32");
  expect_element<std::int64_t>("i64");
  expect_element<float>("f32");
  expect_element<double>("f64");
  EXPECT_EQ(to_string(Shape{640, 480}), "640x480");
  EXPECT_EQ(to_string(Shape{640, 480, 3, 2}), "640x480x3 (batch of 2)");
}

}  // namespace
}  // namespace vergence::test
