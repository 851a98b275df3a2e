#include "vergence/preview.h"

#include <limits>
#include <numeric>

#include "io/file_test.h"

namespace vergence::test {
namespace {

/// The preview's luma, pixel by pixel.
std::vector<double> brightness(const std::vector<float>& disparities) {
  Context context;
  const Image<std::uint8_t> preview =
      disparity_preview(context, view_of(disparities.data(), {std::ssize(disparities), 1}));
  EXPECT_EQ(preview.shape(), (Shape{std::ssize(disparities), 1, 3}));
  std::vector<double> luma(disparities.size());
  for (std::size_t x = 0; x < luma.size(); ++x) {
    const std::uint8_t* rgb = preview.data() + 3 * x;
    luma[x] = 0.2126 * rgb[0] + 0.7152 * rgb[1] + 0.0722 * rgb[2];
  }
  return luma;
}

TEST(Preview, NearerIsBrighter) {
  std::vector<float> ramp(64);
  std::iota(ramp.begin(), ramp.end(), -20.0F);
  const auto luma = brightness(ramp);
  for (std::size_t x = 1; x < luma.size(); ++x) EXPECT_GT(luma[x], luma[x - 1]) << x;
  EXPECT_LT(luma.front(), 40);
  EXPECT_GT(luma.back(), 220);
}

TEST(Preview, OutliersDoNotChangeTheOtherColours) {
  std::vector<float> ramp(500);
  std::iota(ramp.begin(), ramp.end(), 0.0F);
  const auto before = brightness(ramp);
  ramp.front() = -1e30F;
  ramp.back() = 1e30F;
  EXPECT_EQ(brightness(ramp), before);
}

TEST(Preview, ASmallObjectShowsAgainstAFlatBackground) {
  std::vector<float> flat(500, 3);
  flat.back() = 9;
  const auto luma = brightness(flat);
  EXPECT_GT(luma.back(), luma.front() + 150);
}

TEST(Preview, OnlyMissingValuesAreBlack) {
  using Limits = std::numeric_limits<float>;
  using ::testing::ElementsAre;
  using ::testing::Gt;
  EXPECT_THAT(brightness({Limits::quiet_NaN(), Limits::infinity(), 5, 5}), ElementsAre(0, 0, Gt(20), Gt(20)));
  EXPECT_THAT(brightness({Limits::quiet_NaN()}), ElementsAre(0));
}

TEST(Preview, TakesOneFloatChannel) {
  Context context;
  EXPECT_THROW(disparity_preview(context, Image<std::uint8_t>(context, {2, 2})), InvalidType);
  EXPECT_THROW(disparity_preview(context, Image<float>(context, {2, 2, 3})), InvalidArgument);
}

}  // namespace
}  // namespace vergence::test
