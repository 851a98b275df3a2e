// Quality on photographs with ground truth, as docs/stereo.md states it.
#include <algorithm>
#include <cstdio>
#include <map>

#include "results.h"
#include "support/device_test.h"
#include "support/test_data.h"
#include "vergence/image_io.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(StereoPhotographs);

const std::map<std::string, int> max_disparities{
    {"aloe", 80},  {"flowerpots", 80}, {"kitti_000046", 128}, {"motorcycle", 70},
    {"teddy", 60}, {"tsukuba", 16},    {"venus", 20}};

/// Percentages, as means over the scenes.
struct Score {
  double bad1 = 0;
  double bad2 = 0;
  double trusted = 0;
  double trusted_bad2 = 0;
};

Score score(Context& context, StereoPreset preset, double right_exposure = 1, bool estimates_range = false) {
  Score mean;
  for (const auto& [name, limit] : max_disparities) {
    const auto folder = data_path("stereo") / name;
    const AnyImage left = read_image(context, folder / "left.png");
    AnyImage right = read_image(context, folder / "right.png");
    auto* values = reinterpret_cast<std::uint8_t*>(right.view().data);
    std::transform(values, values + right.pitch() * right.height(), values,
                   [&](int value) { return std::min(std::lround(value * right_exposure), 255L); });
    const AnyImage stored = read_image(context, folder / "disparity.png");
    const auto* truth = reinterpret_cast<const std::uint16_t*>(stored.view().data);
    const Maps maps(context, stereo(context, left, right,
                                    {estimates_range ? std::nullopt : std::optional(limit), 0, preset}));
    const auto off_by = [&](float pixels, float confidence) {
      return maps.share(maps.all(), [&](auto i) {
        return truth[i] > 0 && maps.confidence[i] > confidence &&
               std::abs(maps.disparity[i] - truth[i] / 256.0F) > pixels;
      });
    };
    const double percent = 100.0 / max_disparities.size();
    mean.bad1 += percent * off_by(1, -1) / off_by(-1, -1);
    mean.bad2 += percent * off_by(2, -1) / off_by(-1, -1);
    mean.trusted += percent * off_by(-1, 0) / off_by(-1, -1);
    mean.trusted_bad2 += percent * off_by(2, 0) / off_by(-1, 0);
  }
  std::printf("%s, exposure %.1f, %s range: bad2 %.2f, bad1 %.2f, trusted %.1f with bad2 %.2f\n",
              name_of(preset), right_exposure, estimates_range ? "estimated" : "given", mean.bad2, mean.bad1,
              mean.trusted, mean.trusted_bad2);
  return mean;
}

TEST_P(StereoPhotographs, AccurateMeetsItsBounds) {
  VG_SKIP_UNLESS_EXISTS(data_path("stereo"));
  const Score accurate = score(context(), StereoPreset::accurate);
  EXPECT_LE(accurate.bad2, 4.4);
  EXPECT_LE(accurate.bad1, 8.5);
  EXPECT_GE(accurate.trusted, 85);
  EXPECT_LE(accurate.trusted_bad2, 1.8);
  EXPECT_LT(score(context(), StereoPreset::accurate, 1.2).bad2, accurate.bad2 + 0.5);
  EXPECT_LT(score(context(), StereoPreset::accurate, 1, true).bad2, accurate.bad2 + 0.3);
}

TEST_P(StereoPhotographs, FastMeetsItsBoundWithAnyExposureOrAnEstimatedRange) {
  VG_SKIP_UNLESS_EXISTS(data_path("stereo"));
  const double bad2 = score(context(), StereoPreset::fast).bad2;
  EXPECT_LE(bad2, 5.9);
  for (const double exposure : {0.8, 1.2})
    EXPECT_LT(score(context(), StereoPreset::fast, exposure).bad2, bad2 + 0.5);
  EXPECT_LT(score(context(), StereoPreset::fast, 1, true).bad2, bad2 + 0.3);
}

}  // namespace
}  // namespace vergence::test
