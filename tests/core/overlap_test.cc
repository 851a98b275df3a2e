#include "core/overlap.h"

#include <gtest/gtest.h>

#include "random_layout.h"

namespace vergence::test {
namespace {

TEST(Overlap, AgreesWithListingEveryByte) {
  constexpr int trials = 4000;
  int overlapping = 0;
  for (unsigned seed = 0; seed < trials; ++seed) {
    std::mt19937 random(seed);
    const Layout a = random_layout(random, 4);
    Layout b = random_layout(random, 2);
    const std::int64_t shift = between(random, 0, a.buffer_bytes);
    b.origin += shift;
    std::vector<std::byte> buffer(a.buffer_bytes + b.buffer_bytes);

    const auto a_offsets = a.byte_offsets();
    const auto b_offsets = b.byte_offsets();
    const bool expected = std::find_first_of(a_offsets.begin(), a_offsets.end(), b_offsets.begin(),
                                             b_offsets.end()) != a_offsets.end();
    ASSERT_EQ(overlap(a.view(buffer.data()), b.view(buffer.data())), expected) << seed;
    ASSERT_EQ(overlap(b.view(buffer.data()), a.view(buffer.data())), expected) << seed;
    ASSERT_FALSE(overlaps_itself(a.view(buffer.data()))) << seed;
    overlapping += expected ? 1 : 0;
  }
  EXPECT_GT(overlapping, trials / 10);
  EXPECT_LT(overlapping, trials * 9 / 10);
}

TEST(Overlap, FindsRowsThatRunIntoEachOther) {
  std::array<std::uint16_t, 16> pixels{};
  MutableImageView view = view_of(pixels.data(), {4, 4});
  view.strides.row = 7;
  EXPECT_TRUE(overlaps_itself(view));
}

}  // namespace
}  // namespace vergence::test
