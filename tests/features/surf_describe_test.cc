// SURF's angles and descriptors, for its own keypoints and for any others.
#include <limits>
#include <numbers>
#include <numeric>

#include "features/angles_math.h"
#include "features/host_keypoints.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(SurfDescribes);

constexpr double degree = std::numbers::pi / 180;

const BlobScene& scene() {
  static const BlobScene blobs({220, 200});
  return blobs;
}

std::vector<float> values_of(Context& context, const KeypointValues& result) {
  const auto values = to_host(context, result.values);
  return {values.data(), values.data() + result.count(context) * values.width()};
}

TEST(Angles, AgreeWithTheLibrarys) {
  for (int step = -2000; step < 2000; ++step) {
    const float degrees = static_cast<float>(step) * 0.375F;
    const auto [x, y] = features::direction_at(degrees);
    EXPECT_LT(std::abs(Point(x, y) - std::polar(1.0, degrees * degree)), 2e-6) << degrees;
    const float back = features::degrees_of({7 * x, 7 * y});
    EXPECT_TRUE(back >= 0 && back < 360 && std::abs(std::remainder(back - degrees, 360)) < 2e-4) << degrees;
  }
}

TEST_P(SurfDescribes, SoThatTurnedAndZoomedPicturesMatch) {
  const GreyPicture first = scene().photograph();
  for (const auto& [options, degrees] :
       {std::pair<SurfOptions, double>{{}, 130},
        {{.orientation = Orientation::fast, .describe = {128}}, -40},
        {{.orientation = Orientation::upright, .describe = {64, false}}, 0}}) {
    const Point turn = std::polar(1.3, degrees * degree);
    const Keypoints a = surf(context(), first.view(), options);
    const Keypoints b = surf(context(), scene().photograph(turn, 2).view(), options);
    const auto pairs = matched_pairs(context(), a, b);
    int right = 0;
    for (const auto& [one, other] : pairs) {
      right += std::abs(scene().moved(one.at, turn) - other.at) < 2 &&
               std::abs(std::remainder(other.angle - one.angle - degrees, 360)) < 15;
      EXPECT_NEAR(
          std::inner_product(one.descriptor.begin(), one.descriptor.end(), one.descriptor.begin(), 0.0), 1,
          1e-5);
    }
    EXPECT_GT(right, 50) << degrees;
    EXPECT_GT(right, 0.85 * static_cast<double>(pairs.size())) << degrees;
  }
}

TEST_P(SurfDescribes, ARampByItsDirection) {
  const std::array<float, 3> keypoint{40, 40, 15};
  const ImageView row = view_of(keypoint.data(), {3, 1});
  KeypointsView given{row.region({0, 0, 2, 1}), row.region({2, 0, 1, 1})};
  for (const float degrees : {0.0F, 33.0F, 200.0F}) {
    std::vector<float> ramp;
    for (int y = 0; y < 80; ++y) {
      for (int x = 0; x < 80; ++x)
        ramp.push_back(static_cast<float>((Point(x, y) / std::polar(1.0, degrees * degree)).real()));
    }
    const SurfTable table(context(), view_of(ramp.data(), {80, 80}));
    for (const Orientation orientation : {Orientation::full, Orientation::fast})
      EXPECT_NEAR(values_of(context(), orient_keypoints(context(), table, given, orientation)).at(0), degrees,
                  0.05);
    // Every gradient then points along the keypoint's y axis, which is a cell's second value.
    const float angle = degrees - 90;
    given.angle = view_of(&angle, {1, 1});
    const auto descriptor =
        values_of(context(), describe_keypoints(context(), table, given, {.weighted = false}));
    for (int i = 0; i < 64; ++i) EXPECT_NEAR(descriptor.at(i), i % 4 == 1 ? 0.25 : 0, 0.015) << i;
  }
}

TEST_P(SurfDescribes, TheSameStageByStage) {
  const GreyPicture picture = scene().photograph();
  const SurfOptions options{{.max_keypoints = 333}, Orientation::full, {128}};
  const SurfTable table(context(), picture.view());
  Keypoints keypoints = detect_keypoints(context(), table, options.detect);
  keypoints.angle = orient_keypoints(context(), table, keypoints).values;
  keypoints.descriptors = describe_keypoints(context(), table, keypoints, options.describe).values;
  Context fresh({.threads = 1});
  EXPECT_TRUE(on_host(context(), keypoints) == surf_of(fresh, picture.view(), options));
}

TEST_P(SurfDescribes, AnyFiniteKeypointWithoutNaN) {
  std::mt19937 random(1);
  const std::array<float, 10> places{-3e38F, -5, -0.5F, 0, 1, 8.2F, 18.5F, 19, 24, 3e38F};
  const std::array<float, 7> sizes{1e-40F, 0.5F, 9, 20, 400, 1e9F, 3e38F};
  std::vector<float> rows;
  for (int i = 0; i < 300; ++i) {
    rows.insert(rows.end(), {places.at(random() % 10), places.at(random() % 10), sizes.at(random() % 7),
                             places.at(random() % 10)});
  }
  const ImageView all = view_of(rows.data(), {4, 300});
  const KeypointsView given{all.region({0, 0, 2, 300}), all.region({2, 0, 1, 300}),
                            all.region({3, 0, 1, 300})};
  const GreyPicture picture = scene().photograph();
  for (const std::int64_t side : {0, 1, 20}) {
    const SurfTable table(context(), picture.view().region({50, 50, side, side}));
    for (const float angle : values_of(context(), orient_keypoints(context(), table, given)))
      EXPECT_TRUE(angle >= 0 && angle < 360);
    const auto values = values_of(context(), describe_keypoints(context(), table, given));
    ASSERT_EQ(values.size(), 300 * 64);
    EXPECT_TRUE(std::ranges::all_of(values, [](float value) { return value >= 0 && value <= 1; }));
    EXPECT_EQ(std::ranges::max(values) > 0, side == 20);
  }
}

TEST_P(SurfDescribes, NoKeypointsAndNoBadOnes) {
  std::vector<float> pixels(30 * 30);
  const SurfTable table(context(), view_of(pixels.data(), {30, 30}));
  EXPECT_EQ(describe_keypoints(context(), table, {}).count(context()), 0);
  const float nan = std::numeric_limits<float>::quiet_NaN();
  std::array<float, 4> values{};
  const ImageView row = view_of(values.data(), {4, 1});
  KeypointsView given{row.region({0, 0, 2, 1}), row.region({2, 0, 1, 1}), row.region({3, 0, 1, 1})};
  for (const auto& bad : {std::array{nan, 1.0F, 9.0F, 0.0F}, {1, 1, 0, 0}, {1, 1, 9, nan}}) {
    values = bad;
    EXPECT_THAT([&] { describe_keypoints(context(), table, given).count(context()); },
                throws<InvalidArgument>("a keypoint's"));
  }
  values = {15, 15, 9, 0};
  EXPECT_EQ(values_of(context(), describe_keypoints(context(), table, given)), std::vector<float>(64));
  pixels[5] = nan;
  const SurfTable spoiled(context(), view_of(pixels.data(), {30, 30}));
  EXPECT_THAT([&] { orient_keypoints(context(), spoiled, given).count(context()); },
              throws<InvalidArgument>("the image holds"));
  given.size = {};
  EXPECT_THAT([&] { orient_keypoints(context(), table, given); }, throws<InvalidArgument>("keypoints' size"));
}

}  // namespace
}  // namespace vergence::test
