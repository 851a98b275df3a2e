#include "vergence/preview.h"

#include <limits>
#include <numeric>

#include "io/file_test.h"
#include "support/errors.h"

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

using Rgb = std::array<int, 3>;

constexpr Rgb background{9, 9, 9};

Rgb colour_at(const Image<std::uint8_t>& picture, std::int64_t x, std::int64_t y) {
  const std::uint8_t* pixel = picture.row(y) + 3 * x;
  return {pixel[0], pixel[1], pixel[2]};
}

template <class T>
ImageView table_of(const std::vector<T>& values, std::int64_t width) {
  return view_of(values.data(), {width, std::ssize(values) / width});
}

class FeaturePreview : public ::testing::Test {
 public:
  Context context;
  std::vector<std::uint8_t> pixels = std::vector<std::uint8_t>(std::size_t{60} * 40, background[0]);
  ImageView plain = table_of(pixels, 60);
};

TEST_F(FeaturePreview, ShowsSizeAngleAndSign) {
  const std::vector<float> xy{15, 20, 45, 20};
  const std::vector<float> size{20, 10};
  const std::vector<float> angle{90, 180};
  const std::vector<std::int32_t> sign{1, -1};
  const auto picture = keypoints_preview(context, plain,
                                         {.xy = table_of(xy, 2),
                                          .size = table_of(size, 1),
                                          .angle = table_of(angle, 1),
                                          .sign = table_of(sign, 1)});
  ASSERT_EQ(picture.shape(), (Shape{60, 40, 3}));
  const Rgb blue = colour_at(picture, 25, 20);
  const Rgb orange = colour_at(picture, 45, 15);
  EXPECT_GT(blue[2], blue[0] + 100);
  EXPECT_GT(orange[0], orange[2] + 100);
  EXPECT_EQ(colour_at(picture, 21, 12), blue);
  EXPECT_EQ(colour_at(picture, 15, 25), blue);
  EXPECT_EQ(colour_at(picture, 15, 15), background);
  EXPECT_EQ(colour_at(picture, 43, 20), orange);
  EXPECT_EQ(colour_at(picture, 47, 20), background);
}

TEST_F(FeaturePreview, LeavesOutSpareRowsAndWhatIsOffThePicture) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> xy{nan, 5, 1e30F, -1e30F, -50, 20, 30, 20, 30, 20, 30, 20};
  const std::vector<float> size{9, 9, 9, 3e38F, nan, 9};
  KeypointsView keypoints{.xy = table_of(xy, 2), .size = table_of(size, 1), .row_count = RowCount(context)};
  *keypoints.row_count.queued() = {5, DataFault::none};
  EXPECT_THAT(values_of<std::uint8_t>(keypoints_preview(context, plain, keypoints)),
              ::testing::Each(background[0]));
}

TEST_F(FeaturePreview, StretchesDeepImagesAndIgnoresAlpha) {
  const std::vector<std::uint16_t> thermal{7000, 7050, 7100};
  const std::vector<float> with_alpha{0.25F, 99, 0.5F, 99, std::numeric_limits<float>::quiet_NaN(), 99};
  const auto picture = matches_preview(context, table_of(thermal, 3), view_of(with_alpha.data(), {3, 1, 2}),
                                       {}, {}, MatchesView(ImageView{}));
  std::vector<int> greens(picture.width());
  for (std::int64_t x = 0; x < picture.width(); ++x) greens[x] = colour_at(picture, x, 0)[1];
  EXPECT_THAT(greens, ::testing::ElementsAre(0, ::testing::AnyOf(127, 128), 255, 0, 255, 0));
}

TEST_F(FeaturePreview, JoinsMatchedPointsAcrossImagesOfDifferentSizes) {
  const std::vector<float> a{50, 35, 10, 10};
  const std::vector<float> b{10, 18};
  const auto draw = [&](const std::vector<std::int32_t>& pairs) {
    return matches_preview(context, plain, plain.region({0, 0, 20, 30}), {.xy = table_of(a, 2)},
                           {.xy = table_of(b, 2)}, MatchesView(table_of(pairs, 2)));
  };
  const auto picture = draw({1, 0});
  ASSERT_EQ(picture.shape(), (Shape{80, 40, 3}));
  for (const int step : {1, 2, 3}) EXPECT_GT(colour_at(picture, 10 + 15 * step, 10 + 2 * step)[2], 250);
  EXPECT_EQ(colour_at(picture, 40, 17), background);
  EXPECT_EQ(colour_at(picture, 53, 35), background);
  EXPECT_EQ(colour_at(picture, 70, 35), Rgb{});
  EXPECT_THAT([&] { draw({0, 1}); }, throws<InvalidArgument>("index is 1, but must be from 0 to below 1"));
}

TEST_F(FeaturePreview, RefusesWhatItCannotDraw) {
  const std::vector<float> values{1, 2, 3, 4};
  EXPECT_THAT([&] { keypoints_preview(context, Image<std::int32_t>(context, {2, 2}), {}); },
              throws<InvalidType>("the image is i32"));
  EXPECT_THAT(
      [&] { keypoints_preview(context, plain, {.xy = table_of(values, 2), .size = table_of(values, 1)}); },
      throws<InvalidArgument>("size is 1x4", "each of the 2"));
}

}  // namespace
}  // namespace vergence::test
