#include "vergence/integral.h"

#include <cmath>

#include "pictures.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using enum ElementType;

VG_DEVICE_SUITE(Integral);

template <class T, class Sum>
Picture reference(const Picture& picture, ElementType type, bool squared) {
  const auto [width, height, channels, batch] = picture.shape;
  Picture table(type, {width + 1, height + 1, channels, batch});
  for (std::int64_t plane = 0; plane < batch * channels; ++plane) {
    const std::int64_t c = plane % channels;
    const std::int64_t n = plane / channels;
    for (std::int64_t y = 0; y < height; ++y) {
      Sum row = 0;
      for (std::int64_t x = 0; x < width; ++x) {
        const Sum value = picture.values<T>()[picture.index(x, y, c, n)];
        row += squared ? value * value : value;
        table.values<Sum>()[table.index(x + 1, y + 1, c, n)] =
            table.values<Sum>()[table.index(x + 1, y, c, n)] + row;
      }
    }
  }
  return table;
}

template <class T, class Sum>
void check(Context& context, std::mt19937& random, const Shape& shape, ElementType type) {
  Picture picture = noise(element_type_of<T>(), shape, random);
  if constexpr (std::is_floating_point_v<T>) {  // Sums of these are exact in any order.
    for (std::int64_t i = 0; i < picture.size(); ++i)
      picture.values<T>()[i] = between(random, -999, 999) / 8.0F;
  }
  const bool squared = one_in(random, 3);
  const Picture expected = reference<T, Sum>(picture, type, squared);
  const bool planar = one_in(random, 4);
  const Layout from = any_layout(random, picture.type, shape, planar);
  const Layout to = any_layout(random, type, expected.shape, planar);
  const Placed image(context, from, picture, one_in(random, 8) ? Memory::host : Memory::device);
  const Placed out(context, to, one_in(random, 8) ? Memory::host : Memory::device);
  integral(context, image.view(), out.view(), {.squared = squared});
  EXPECT_TRUE(out.holds_only(expected))
      << describe(from) << " to " << describe(to) << ", squared " << squared;
}

void check_each_type(Context& context, std::mt19937& random, const Shape& shape) {
  check<std::uint8_t, std::uint32_t>(context, random, shape, u32);
  check<std::uint8_t, std::uint64_t>(context, random, shape, i64);
  check<std::uint16_t, std::uint32_t>(context, random, shape, u32);
  check<std::uint16_t, std::uint64_t>(context, random, shape, i64);
  check<float, double>(context, random, shape, f64);
}

TEST_P(Integral, EqualsTheReferenceForEveryTypeAndLayout) {
  on_each_target(device(), [&](unsigned seed) {
    std::mt19937 random(seed);
    for (std::int64_t channels = 1; channels <= 4; ++channels) {
      for (const auto& [width, height] :
           {std::pair{1, 1}, {1, 70}, {16, 16}, {33, 9}, {259, 41}, {8197, 3}}) {
        check_each_type(context(), random, {width, height, channels, between(random, 1, 2)});
      }
    }
  });
}

TEST_P(Integral, SharesLargeImagesAndBatchesOut) {
  std::mt19937 random(1);
  for (const Shape& shape : {Shape{4101, 103}, {71, 2203, 3}, {40, 37, 1, 300}, {0, 5, 2}, {5, 0}}) {
    check_each_type(context(), random, shape);
  }
}

TEST_P(Integral, SumsFloatsInDoubleAndInOneOrder) {
  std::mt19937 random(2);
  const Picture picture = noise(f32, {1003, 701}, random);
  const Picture table(context(), integral(context(), picture.view()));
  const Picture expected = reference<float, double>(picture, f64, false);
  double worst = 0;
  for (std::int64_t i = 0; i < table.size(); ++i) {
    const double sum = expected.values<double>()[i];
    worst = std::max(worst, std::abs(table.values<double>()[i] - sum) / (sum + 1));
  }
  EXPECT_LT(worst, 1e-13);
  Context alone({.device = device(), .threads = 1});
  EXPECT_TRUE(Picture(alone, integral(alone, picture.view())) == table);
}

TEST_P(Integral, GivesFloatBatchesAndChannelsTheBytesOfSingleCalls) {
  std::mt19937 random(3);
  Picture batch = noise(f32, {1150, 75, 3, 9}, random);
  for (std::int64_t i = 0; i < batch.size(); ++i)
    batch.values<float>()[i] *= std::exp2(between(random, -30, 30));
  const AnyImage tables = integral(context(), batch.view());
  const auto last_of = [](ImageView view) {
    view.data += (view.shape.batch - 1) * view.strides.batch;
    view.shape.batch = view.shape.channels = 1;
    return view;
  };
  EXPECT_TRUE(Picture(context(), integral(context(), last_of(batch.view()))) ==
              Picture(context(), last_of(tables)));
}

TEST_P(Integral, KeepsNanBelowAndRightOfItsPixel) {
  std::mt19937 random(4);
  Picture picture = noise(f32, {300, 50}, random);
  picture.values<float>()[picture.index(130, 20)] = std::nanf("");
  const Picture table(context(), integral(context(), picture.view()));
  std::int64_t wrong = 0;
  for (std::int64_t i = 0; i < table.size(); ++i) {
    wrong += std::isnan(table.values<double>()[i]) != (i % 301 > 130 && i / 301 > 20) ? 1 : 0;
  }
  EXPECT_EQ(wrong, 0);
}

TEST_P(Integral, OfAWhite24MegapixelImageIsExactOrWrapsAsAsked) {
  const std::uint8_t white = 255;
  const ImageView image{reinterpret_cast<const std::byte*>(&white), u8, Device::cpu(), {6000, 4000}, {}};
  const auto on_host = [&](const AnyImage& table) { return clone(context(), table, {Memory::host}); };
  const AnyImage exact = on_host(integral(context(), image));
  ASSERT_EQ(exact.type(), i64);
  EXPECT_EQ(box_sum<std::int64_t>(exact, {0, 0, 6000, 4000}), 255LL * 6000 * 4000);
  const AnyImage wrapping = on_host(integral(context(), image, {.dtype = u32}));
  EXPECT_EQ(box_sum<std::uint32_t>(wrapping, {1999, 0, 4001, 4000}), 255U * 4001 * 4000);
}

TEST(IntegralType, Is32BitsJustWhereNoSumCanOverflow) {
  EXPECT_EQ(integral_type(u8, {8421504, 1}), i32);
  EXPECT_EQ(integral_type(u8, {8421505, 1}), i64);
  EXPECT_EQ(integral_type(u16, {32768, 1}), i32);
  EXPECT_EQ(integral_type(u16, {32769, 1}), i64);
  EXPECT_EQ(integral_type(u8, {33025, 1}, {.squared = true}), i32);
  EXPECT_EQ(integral_type(u8, {33026, 1}, {.squared = true}), i64);
  EXPECT_EQ(integral_type(f32, {1, 1}), f64);
}

TEST(IntegralType, IsRefusedWhereItWouldBeWrong) {
  EXPECT_THAT([] { integral_type(u8, {6000, 4000}, {i32}); }, throws<InvalidArgument>("overflow", "use i64"));
  EXPECT_THAT([] { integral_type(u16, {50000, 50000}, {.squared = true}); },
              throws<InvalidArgument>("overflow"));
  EXPECT_THAT([] { integral_type(f32, {4, 4}, {i32}); }, throws<InvalidType>("must be f64"));
  EXPECT_THAT([] { integral_type(u8, {4, 4}, {f32}); }, throws<InvalidType>("i32, u32 or i64"));
  EXPECT_THAT([] { integral_type(i16, {4, 4}); }, throws<InvalidType>("u8, u16 or f32"));
  EXPECT_THAT([] { integral_type(u8, {4, 4, 5}); }, throws<InvalidArgument>("5 channels"));
}

TEST_P(Integral, StatesTheMemoryThatAHugeTableNeeds) {
  Context small({.device = device(), .memory_limit = 1 << 30});
  const std::byte pixel{};
  const ImageView image{&pixel, u8, Device::cpu(), {30000, 30000, 3}, {}};
  EXPECT_THAT([&] { integral(small, image); }, throws<OutOfMemory>("20.1"));
  EXPECT_EQ(small.memory_usage().peak_in_use, 0);
}

TEST_P(Integral, FillsATableOver4GiB) {
  VG_SKIP_UNLESS_HUGE_TESTS();
  std::mt19937 random(5);
  const Diagonals diagonals(u8, {50001, 44003}, random);
  const AnyImage table = integral(context(), diagonals.view(), {.dtype = u32});
  for (const std::int64_t y : {0, 22000, 43903}) {
    const Picture part(context(), table.view().region({49001, y, 1001, 101}));
    const Picture expected = reference<std::uint8_t, std::uint32_t>(
        Picture(context(), diagonals.view().region({49001, y, 1000, 100})), u32, false);
    EXPECT_EQ(box_sum<std::uint32_t>(part.view(), {0, 0, 1000, 100}),
              expected.values<std::uint32_t>()[expected.size() - 1]);
  }
}

}  // namespace
}  // namespace vergence::test
