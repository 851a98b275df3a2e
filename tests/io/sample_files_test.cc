// Files from other programs, in the optional test data.

#include <fmt/format.h>

#include <numeric>

#include "io/file_test.h"
#include "support/test_data.h"

namespace vergence::test {
namespace {

class SampleFiles : public FileTest {
 public:
  void SetUp() override {
    FileTest::SetUp();
    VG_SKIP_UNLESS_EXISTS(samples);
  }

  fs::path samples = data_path("formats");
};

TEST_F(SampleFiles, AllAreReadSilentlyAndSurviveRewriting) {
  ::testing::internal::CaptureStderr();
  for (const auto& entry : fs::recursive_directory_iterator(samples)) {
    if (!entry.is_regular_file()) continue;
    SCOPED_TRACE(entry.path());
    const AnyImage image = read_image(context, entry.path());
    EXPECT_EQ(read_image_info(entry.path()).shape, image.shape());
    write_image(context, folder / "copy.tif", image);
    expect_file_holds(folder / "copy.tif", image);
  }
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
}

TEST_F(SampleFiles, InterlacingChangesNoPixel) {
  for (const std::string kind : {"0g01", "0g04", "0g16", "2c08", "3p02", "4a16", "6a08"}) {
    expect_file_holds(samples / "pngsuite" / ("basi" + kind + ".png"),
                      read_image(context, samples / "pngsuite" / ("basn" + kind + ".png")));
  }
}

TEST_F(SampleFiles, EveryOrientationShowsTheSameLandscape) {
  const auto upright = values_of<std::uint8_t>(read_image(context, samples / "jpeg/Landscape_1.jpg"));
  for (int code = 2; code <= 8; ++code) {
    const auto turned =
        values_of<std::uint8_t>(read_image(context, samples / fmt::format("jpeg/Landscape_{}.jpg", code)));
    ASSERT_EQ(turned.size(), upright.size());
    const double difference =
        std::transform_reduce(upright.begin(), upright.end(), turned.begin(), 0.0, std::plus(),
                              [](int a, int b) { return std::abs(a - b); });
    EXPECT_LT(difference / static_cast<double>(upright.size()), 5) << code;
  }
}

}  // namespace
}  // namespace vergence::test
