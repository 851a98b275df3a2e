// Where SURF puts its keypoints, and which it keeps.
#include <hwy/highway.h>

#include <limits>
#include <ranges>

#include "features/host_keypoints.h"
#include "imgproc/pictures.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(SurfDetects);

const GreyPicture& wall() {
  static const GreyPicture picture = BlobScene({203, 150}).photograph();
  return picture;
}

/// One octave's smoothed responses, by summing pixels.
class NaiveOctave {
 public:
  NaiveOctave(const GreyPicture& picture, const DetectOptions& options, int octave)
      : options_(options),
        first_lobe_(octave == 0 ? options.first_size / 3 : 3),
        intervals_(options.intervals + (3 - first_lobe_) / 2),
        pixels_(options.step << octave),
        columns_(static_cast<int>(picture.shape.width) / pixels_),
        rows_(static_cast<int>(picture.shape.height) / pixels_),
        left_of_(rows_, std::vector<double>(columns_ + 1)),
        raw_(std::size_t{1} * intervals_ * rows_ * columns_) {
    for (int y = 0; y < rows_ * pixels_; ++y) {
      double sum = 0;
      for (int x = 0; x < columns_ * pixels_; ++x) {
        sum += picture.pixels[y * picture.shape.width + x];
        if ((x + 1) % pixels_ == 0) left_of_[y / pixels_][x / pixels_ + 1] += sum;
      }
    }
    for (int i = 0; i < intervals_; ++i) {
      each_inside(lobe(i) * 3 / 2,
                  [&](int x, int y) { raw_[(i * rows_ + y) * columns_ + x] = respond(lobe(i), x, y); });
    }
  }

  void add_maxima(HostKeypoints& found) const {
    for (int i = 1; i < intervals_ - 1; ++i) {
      each_inside(lobe(i + 1) * 3 / 2 + 2, [&](int x, int y) {
        const auto at = [&](int dx, int dy, int di = 0) { return smoothed(i + di, x + dx, y + dy); };
        const double peak = at(0, 0);
        bool is_maximum = peak > options_.threshold;
        for (int n = 0; is_maximum && n < 27; ++n)
          is_maximum = peak >= at(n % 3 - 1, n / 3 % 3 - 1, n / 9 - 1);
        if (!is_maximum) return;
        const double xx = at(1, 0) + at(-1, 0) - 2 * peak;
        const double yy = at(0, 1) + at(0, -1) - 2 * peak;
        const double xy = (at(1, 1) + at(-1, -1) - at(1, -1) - at(-1, 1)) / 4;
        const double gx = (at(1, 0) - at(-1, 0)) / 2;
        const double gy = (at(0, 1) - at(0, -1)) / 2;
        const Point move = Point(xy * gy - yy * gx, xy * gx - xx * gy) / (xx * yy - xy * xy);
        if (xx * yy <= xy * xy || std::max(std::abs(move.real()), std::abs(move.imag())) >= 1.5) return;
        const double larger = (at(0, 0, 1) - at(0, 0, -1)) / 2 / (2 * peak - at(0, 0, 1) - at(0, 0, -1));
        Keypoint& one = found.emplace_back();
        one.at = (Point(x + 0.5, y + 0.5) + move) * static_cast<double>(pixels_) - Point(0.5, 0.5);
        one.size = static_cast<float>(3 * (lobe(i) + 2 * larger) * pixels_);
        one.response = static_cast<float>(peak * std::pow(std::min(one.size / 18, 1.0F), 2));
        if (one.response <= options_.threshold) found.pop_back();
      });
    }
  }

 private:
  int lobe(int interval) const { return first_lobe_ + 2 * interval; }

  template <class Body>
  void each_inside(int margin, const Body& body) const {
    for (int y = margin; y < rows_ - margin; ++y) {
      for (int x = margin; x < columns_ - margin; ++x) body(x, y);
    }
  }

  double respond(int lobe, int x, int y) const {
    const auto box = [&](int left, int top, int width, int height) {
      double sum = 0;
      for (int row = y + top; row < y + top + height; ++row)
        sum += left_of_[row][x + left + width] - left_of_[row][x + left];
      return sum / (2.0 * lobe * lobe * pixels_ * pixels_);
    };
    double xx = 0;
    double yy = 0;
    for (const int part : {-1, 0, 1}) {
      xx += (part == 0 ? -2 : 1) * box(part * lobe - lobe / 2, 1 - lobe, lobe, 2 * lobe - 1);
      yy += (part == 0 ? -2 : 1) * box(1 - lobe, part * lobe - lobe / 2, 2 * lobe - 1, lobe);
    }
    const double xy = box(1, 1, lobe, lobe) + box(-lobe, -lobe, lobe, lobe) - box(1, -lobe, lobe, lobe) -
                      box(-lobe, 1, lobe, lobe);
    return xx * yy - std::pow(options_.edge_weight * xy, 2);
  }

  double smoothed(int interval, int x, int y) const {
    const double* at = &raw_[(interval * rows_ + y) * columns_ + x];
    const auto along = [](const double* middle) { return middle[-1] + 2 * middle[0] + middle[1]; };
    return (along(at - columns_) + 2 * along(at) + along(at + columns_)) / 16;
  }

  DetectOptions options_;
  int first_lobe_;
  int intervals_;
  int pixels_;
  int columns_;
  int rows_;
  std::vector<std::vector<double>> left_of_;
  std::vector<double> raw_;
};

TEST_P(SurfDetects, WhatANaiveDetectorDoes) {
  const GreyPicture picture = BlobScene({171, 107}).photograph(1, 3);
  for (const DetectOptions& options :
       {DetectOptions{},
        {.threshold = 1, .octaves = 2, .intervals = 3, .first_size = 9, .edge_weight = 0.6F},
        {.threshold = 0, .octaves = 1, .intervals = 6, .first_size = 15},
        {.threshold = 2, .intervals = 3, .step = 3}}) {
    HostKeypoints expected;
    for (int octave = 0; octave < options.octaves; ++octave)
      NaiveOctave(picture, options, octave).add_maxima(expected);
    const HostKeypoints found = surf_of(context(), picture.view(), {options});
    EXPECT_GT(found.size(), 10);
    EXPECT_EQ(found.size(), expected.size());
    for (const Keypoint& one : expected) {
      const Keypoint* twin = twin_among(found, one.at, one.size, 0.01);
      ASSERT_NE(twin, nullptr) << one.at;
      EXPECT_NEAR(twin->size, one.size, 0.01);
      EXPECT_NEAR(twin->response, one.response, 0.001 * one.response);
    }
  }
}

TEST_P(SurfDetects, ABlobOnceWithItsPlaceSizeAndSign) {
  // The second lies between four samples, which all respond alike.
  for (const Blob& blob : {Blob{{60.3, 70.8}, 3, 100}, {{60.5, 70.5}, 3.5, -100}, {{81.2, 64}, 7, 100}}) {
    const HostKeypoints found =
        surf_of(context(), BlobScene({150, 140}, {blob}).photograph().view(), {{.threshold = 500}});
    ASSERT_EQ(found.size(), 1);
    EXPECT_LT(std::abs(found[0].at - blob.centre), 0.03 * blob.sigma);
    EXPECT_NEAR(found[0].size / blob.sigma, 5.4, 0.6);
    EXPECT_EQ(found[0].octave, blob.sigma < 5 ? 0 : 1);
    EXPECT_EQ(found[0].sign, blob.height > 0 ? -1 : 1);
  }
}

TEST_P(SurfDetects, TheStrongestUnderACap) {
  const HostKeypoints all = surf_of(context(), wall().view());
  ASSERT_GT(all.size(), 100);
  EXPECT_TRUE(std::ranges::is_sorted(all, std::greater(), &Keypoint::response));
  for (const int cap : {0, 1, 37, static_cast<int>(all.size())}) {
    EXPECT_TRUE(std::ranges::equal(surf_of(context(), wall().view(), {{.max_keypoints = cap}}),
                                   all | std::views::take(cap)));
  }
}

TEST_P(SurfDetects, EachCellsStrongestInEvenShares) {
  const HostKeypoints all = surf_of(context(), wall().view());
  for (const auto& [grid, cap] :
       {std::pair<Tiles, int>{{3, 2}, 50}, {{16, 16}, 110}, {{5, 7}, 3}, {{1, 4}, 2000}}) {
    const auto cell_of = [&](const Keypoint& one) {
      return std::lround(one.at.imag()) * grid.rows / 150 * grid.columns +
             std::lround(one.at.real()) * grid.columns / 203;
    };
    const HostKeypoints kept = surf_of(context(), wall().view(), {{.max_keypoints = cap, .grid = grid}});
    ASSERT_EQ(kept.size(), std::min<std::size_t>(cap, all.size()));
    std::vector<HostKeypoints> offered(grid.columns * grid.rows);
    std::vector<std::size_t> taken(offered.size());
    for (const Keypoint& one : all) offered[cell_of(one)].push_back(one);
    for (const Keypoint& one : kept) EXPECT_TRUE(one == offered[cell_of(one)].at(taken[cell_of(one)]++));
    EXPECT_TRUE(std::ranges::is_sorted(kept, {}, cell_of));
    const std::size_t most = std::ranges::max(taken);
    for (std::size_t cell = 0; cell < taken.size(); ++cell)
      EXPECT_GE(taken[cell], std::min(most - 1, offered[cell].size()));
  }
}

TEST_P(SurfDetects, AllOverAGridWithMoreCellsThanKeypoints) {
  std::array<int, 4> in_quarters{};
  for (const Keypoint& one : surf_of(context(), wall().view(), {{.max_keypoints = 40, .grid = {16, 16}}}))
    ++in_quarters.at(2 * int{one.at.imag() > 75} + int{one.at.real() > 101});
  EXPECT_GE(std::ranges::min(in_quarters), 7);
}

TEST_P(SurfDetects, WithNoiseInTheImagesOwnValues) {
  const auto dark =
      wall().pixels |
      std::views::transform([](int level) { return static_cast<std::uint16_t>(9000 + 3 * level); }) |
      std::ranges::to<std::vector>();
  const auto variance = [&](const ImageView& image, float noise) {
    return surf_of(context(), image, {{.max_keypoints = 1, .noise = noise}}).at(0).covariance[0];
  };
  EXPECT_NEAR(variance(view_of(dark.data(), wall().shape), 12) / variance(wall().view(), 4), 1, 0.02);
}

TEST_P(SurfDetects, ExactlyWhatTheMaskAllows) {
  const auto allows = [](std::int64_t x, std::int64_t y) { return (x / 7 + y / 5) % 3 != 0; };
  GreyPicture mask = wall();
  for (std::int64_t i = 0; i < std::ssize(mask.pixels); ++i)
    mask.pixels[i] = allows(i % 203, i / 203) ? 3 : 0;
  HostKeypoints expected = surf_of(context(), wall().view());
  std::erase_if(expected, [&](const Keypoint& one) {
    return !allows(std::lround(one.at.real()), std::lround(one.at.imag()));
  });
  expected.resize(50);
  EXPECT_TRUE(surf_of(context(), wall().view(), {{.max_keypoints = 50, .mask = mask.view()}}) == expected);
}

TEST_P(SurfDetects, TheSameAtAnyDepthAndInColour) {
  GreyPicture picture = wall();
  picture.pixels[0] = 0;
  picture.pixels[1] = 255;
  const HostKeypoints expected = surf_of(context(), picture.view());
  const auto expect_the_same = [&]<class T>(T gain, T offset, std::int64_t channels,
                                            const SurfOptions& options = {}) {
    std::vector<T> values;
    for (const std::uint8_t level : picture.pixels) {
      values.insert(values.end(), channels, level * gain + offset);
      if (channels % 2 == 0) values.back() = values.size() % 200;
    }
    EXPECT_TRUE(surf_of(context(), view_of(values.data(), {203, 150, channels}), options) == expected)
        << +gain << " x " << channels;
  };
  expect_the_same(std::uint8_t{1}, {}, 3);
  expect_the_same(std::uint8_t{1}, {}, 2, {.range = ValueRange{0, 255}});
  expect_the_same(std::uint16_t{257}, {}, 1);
  expect_the_same(std::uint16_t{16}, {}, 4);
  expect_the_same(std::uint16_t{2}, std::uint16_t{29000}, 1);
  expect_the_same(1.0F / 255, 0.0F, 3, {.range = ValueRange{0, 1}});
  expect_the_same(1e36F, -1e38F, 1);
}

TEST_P(SurfDetects, WithCovariancesThatHoldTheErrors) {
  const BlobScene scene({320, 240});
  const HostKeypoints clean = surf_of(context(), scene.photograph().view());
  for (const float noise : {1.5F, 6.0F}) {
    const HostKeypoints noisy = surf_of(context(), scene.photograph(1, noise).view(), {{.noise = noise}});
    EXPECT_NEAR(share_in_ellipses(clean, noisy), 0.94, 0.04) << noise;
    for (const Keypoint& one : noisy) {
      const auto [xx, xy, yx, yy] = one.covariance;
      EXPECT_TRUE(xx > 0 && xy == yx && xx * yy > xy * xy);
    }
  }
}

/// One context serves every case, so each finds the last one's leavings in its memory.
TEST_P(SurfDetects, AFreshCpuThreadsBytesAtAwkwardSizes) {
  // Around the least size, and the ends of each device's tiles.
  for (const Shape& size : {Shape{203, 150},
                            {0, 0},
                            {1, 1},
                            {1, 70},
                            {70, 1},
                            {16, 16},
                            {19, 19},
                            {78, 46},
                            {79, 47},
                            {142, 78},
                            {143, 79}}) {
    const ImageView region =
        wall().view().region({203 - size.width, 150 - size.height, size.width, size.height});
    const SurfOptions options{{.max_keypoints = 300, .threshold = 0}};
    Context fresh({.threads = 1});
    const HostKeypoints found = surf_of(context(), region, options);
    EXPECT_TRUE(found == surf_of(fresh, region, options)) << to_string(size);
    EXPECT_EQ(found.size() > 2, std::min(size.width, size.height) > 25) << to_string(size);
  }
}

TEST_P(SurfDetects, EqualResponsesInAStableOrder) {
  GreyPicture board{{400, 300}, {}};
  for (int i = 0; i < 400 * 300; ++i) board.pixels.push_back((i % 400 / 6 + i / 400 / 6) % 2 * 255);
  const HostKeypoints found =
      surf_of(context(), board.view(), {{.max_keypoints = 500}, Orientation::upright});
  ASSERT_EQ(found.size(), 500);
  EXPECT_EQ(found.front().response, found.back().response);
  EXPECT_TRUE(std::ranges::is_sorted(
      found, {}, [](const Keypoint& one) { return std::pair(one.at.imag(), one.at.real()); }));
  EXPECT_LT(found.back().at.imag(), 150);
}

TEST(SurfTargets, EveryInstructionSetAgrees) {
  Context context;
  const ImageView region = wall().view().region({0, 0, 150, 90});
  const SurfOptions other{{.intervals = 6}, Orientation::fast, {.length = 128}};
  const auto both = [&] { return std::pair(surf_of(context, region), surf_of(context, region, other)); };
  const auto expected = both();
  for (const auto target : hwy::SupportedAndGeneratedTargets() | std::views::drop(1)) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_TRUE(both() == expected) << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_P(SurfDetects, NothingInAFlatImageAndAFaultInOneThatIsNotFinite) {
  std::vector<float> values(203 * 150, 7);
  const ImageView image = view_of(values.data(), wall().shape);
  EXPECT_TRUE(surf_of(context(), image, {{.threshold = 0}}).empty());
  std::ranges::copy(wall().pixels, values.begin());
  for (const float bad : {std::numeric_limits<float>::quiet_NaN(), -std::numeric_limits<float>::infinity()}) {
    values.back() = bad;
    const Keypoints found = surf(context(), image);
    EXPECT_THAT([&] { found.count(context()); }, throws<InvalidArgument>("the image holds a NaN"));
  }
}

TEST_P(SurfDetects, AHundredThousandInAHundredMegapixels) {
  VG_SKIP_UNLESS_HUGE_TESTS();
  // The table wraps many times, and the far corner must still give what it gives alone.
  const GreyPicture tile = BlobScene({600, 600}).photograph();
  GreyPicture mosaic{{12000, 9000}, {}};
  for (int y = 0; y < 9000; ++y) {
    for (int x = 0; x < 20; ++x)
      mosaic.pixels.append_range(std::span(tile.pixels).subspan(y % 600 * 600, 600));
  }
  const HostKeypoints found = surf_of(context(), mosaic.view(), {{.max_keypoints = 100'000, .octaves = 3}});
  ASSERT_EQ(found.size(), 100'000);
  for (const Keypoint& one : surf_of(context(), tile.view(), {{.max_keypoints = 50, .octaves = 3}})) {
    const Keypoint* twin = twin_among(found, one.at + Point(11400, 8400), one.size, 0.01);
    ASSERT_NE(twin, nullptr);
    EXPECT_EQ(twin->response, one.response);
  }
}

TEST_P(SurfDetects, NothingWithBadArguments) {
  const auto nan = std::numeric_limits<float>::quiet_NaN();
  const std::vector<std::pair<SurfOptions, std::string>> cases{
      {{{.max_keypoints = -1}}, "max_keypoints is -1"},
      {{{.threshold = nan}}, "threshold is nan"},
      {{{.octaves = 0}}, "octaves is 0"},
      {{{.octaves = 7}}, "1728 pixels wide"},
      {{{.intervals = 7}}, "intervals is 7, but must be from 3 to 6"},
      {{{.first_size = 12}}, "first_size is 12"},
      {{{.step = 0}}, "step is 0"},
      {{{.edge_weight = -1}}, "edge_weight is -1"},
      {{{.grid = {4, 17}}}, "rows is 17"},
      {{{.mask = wall().view().region({0, 0, 9, 9})}}, "the mask is 9x9"},
      {{{.noise = 0}}, "noise is 0"},
      {{.describe = {.length = 32}}, "length is 32"},
      {{.range = ValueRange{5, 5}}, "range is 5 to 5"}};
  for (const auto& [options, message] : cases)
    EXPECT_THAT([&] { surf(context(), wall().view(), options); }, throws<InvalidArgument>("surf: ", message));
  const auto of = [&](ElementType type, const Shape& shape) {
    return [=, this] { surf(context(), {wall().view().data, type, Device::cpu(), shape, {}}); };
  };
  EXPECT_THAT(of(ElementType::f64, {9, 9}), throws<InvalidType>("u8, u16 or f32"));
  EXPECT_THAT(of(ElementType::u8, {9, 9, 5}), throws<InvalidArgument>("5 channels"));
  EXPECT_THAT(of(ElementType::u8, {9, 9, 1, 2}), throws<InvalidArgument>("a batch of 2"));
  EXPECT_THAT(of(ElementType::u8, {40000, 40000}), throws<InvalidArgument>("40000x40000"));
}

}  // namespace
}  // namespace vergence::test
