// SURF on the Oxford sequences, where they are present.
#include <fstream>

#include "features/host_keypoints.h"
#include "support/device_test.h"
#include "support/test_data.h"
#include "vergence/image_io.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(SurfOnPhotographs);

TEST_P(SurfOnPhotographs, MatchesAcrossAChangeOfViewpoint) {
  const auto folder = data_path("features/graf");
  VG_SKIP_UNLESS_EXISTS(folder);
  const Keypoints a = surf(context(), read_image(context(), folder / "1.png"));
  const Keypoints b = surf(context(), read_image(context(), folder / "2.png"));
  std::array<double, 9> h{};
  std::ifstream file(folder / "H1to2.txt");
  for (double& value : h) file >> value;
  const auto pairs = matched_pairs(context(), a, b);
  int right = 0;
  for (const auto& [one, other] : pairs) {
    const auto row = [&](int first) {
      return h.at(first) * one.at.real() + h.at(first + 1) * one.at.imag() + h.at(first + 2);
    };
    right += std::abs(Point(row(0), row(3)) / row(6) - other.at) <= 3 ? 1 : 0;
  }
  EXPECT_GT(right, 600);
  EXPECT_GT(right, 0.75 * static_cast<double>(pairs.size()));
}

TEST_P(SurfOnPhotographs, CovariancesHoldTheErrorsOfNoisyCopies) {
  const auto path = data_path("features/boat/1.png");
  VG_SKIP_UNLESS_EXISTS(path);
  Context cpu;
  const AnyImage image = read_image(cpu, path);
  const HostKeypoints clean = surf_of(context(), image);
  for (const float noise : {1.0F, 8.0F}) {
    GreyPicture noisy{image.shape(), std::vector<std::uint8_t>(image.width() * image.height())};
    copy(cpu, image, view_of(noisy.pixels.data(), noisy.shape));
    std::mt19937 random(1);
    std::normal_distribution<float> normal(0.5F, noise);
    for (std::uint8_t& level : noisy.pixels)
      level = static_cast<std::uint8_t>(std::clamp(level + normal(random), 0.0F, 255.0F));
    EXPECT_NEAR(share_in_ellipses(clean, surf_of(context(), noisy.view(), {{.noise = noise}})), 0.94, 0.04);
  }
}

}  // namespace
}  // namespace vergence::test
