#include "vergence/clahe.h"

#include <cmath>
#include <complex>
#include <limits>
#include <span>

#include "clahe_reference.h"
#include "pictures.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using enum ElementType;
using Levels = std::vector<int>;

VG_DEVICE_SUITE(Clahe);

/// A slope with noise, from 0 to below `count`. Some are constant, or use few levels.
Levels random_levels(std::mt19937& random, const Shape& shape, int count) {
  const std::int64_t spread = one_in(random, 6) ? 0 : between(random, 1, count);
  const std::int64_t base = between(random, 0, count - 1);
  Levels levels(shape.width * shape.height * shape.channels * shape.batch);
  for (std::int64_t i = 0; i < std::ssize(levels); ++i) {
    levels[i] =
        static_cast<int>((base + spread * i / std::ssize(levels) + random() % (spread / 2 + 1)) % count);
  }
  return levels;
}

/// Each value is `level * scale + offset`.
Picture picture_of(const Levels& levels, ElementType type, const Shape& shape, double scale = 1,
                   double offset = 0) {
  Picture picture(type, shape);
  for (std::int64_t i = 0; i < picture.size(); ++i) {
    const double value = levels[i] * scale + offset;
    if (type == u8) picture.values<std::uint8_t>()[i] = static_cast<std::uint8_t>(value);
    if (type == u16) picture.values<std::uint16_t>()[i] = static_cast<std::uint16_t>(value);
    if (type == i16) picture.values<std::int16_t>()[i] = static_cast<std::int16_t>(value);
    if (type == f32) picture.values<float>()[i] = static_cast<float>(value);
  }
  return picture;
}

Picture equalised(Context& context, const Picture& picture, const ClaheOptions& options = {}) {
  return {context, clahe(context, picture.view(), options)};
}

void check_against_reference(Context& context, std::mt19937& random, ElementType type, const Shape& shape,
                             Tiles tiles) {
  constexpr std::array clip_limits{0.0, 0.01, 2.0, 5.0, 40.0, 1e12};
  const ClaheOptions options{clip_limits[between(random, 0, 5)], tiles};
  const int bins = type == u8 ? 256 : 65536;
  const int least = type == i16 ? -32768 : 0;
  const Levels levels = random_levels(random, shape, bins);
  const Levels expected = reference_clahe(levels, shape.width, bins, bins - 1, options.clip_limit, tiles);
  const Layout from = any_layout(random, type, shape, false);
  const Layout to = any_layout(random, type, shape, false);
  const Placed image(context, from, picture_of(levels, type, shape, 1, least));
  const Placed out(context, to, one_in(random, 8) ? Memory::host : Memory::device);
  clahe(context, image.view(), out.view(), options);
  EXPECT_TRUE(out.holds_only(picture_of(expected, type, shape, 1, least)))
      << describe(from) << " to " << describe(to) << ", " << tiles.columns << "x" << tiles.rows
      << " tiles, limit " << options.clip_limit;
}

TEST_P(Clahe, EqualsTheReferenceForAnySizeGridAndLimit) {
  on_each_target(device(), [&](unsigned seed) {
    std::mt19937 random(seed);
    const auto side = [&] { return between(random, 1, one_in(random, 3) ? 9 : 200); };
    const auto count = [&](int most) { return static_cast<int>(between(random, 1, most)); };
    for (int round = 0; round < (device().is_cuda() ? 200 : 40); ++round) {
      check_against_reference(context(), random, u8, {side(), side()}, {count(16), count(16)});
      if (round % 8 != 0) continue;
      check_against_reference(context(), random, round % 16 == 0 ? u16 : i16, {side(), side()},
                              {count(3), count(3)});
    }
  });
}

TEST_P(Clahe, EqualsTheReferenceAtAwkwardSizes) {
  std::mt19937 random(1);
  for (const Shape& shape : {Shape{1, 1}, {1, 99}, {99, 1}, {16, 16}, {64, 33}, {33, 64}, {640, 480}}) {
    check_against_reference(context(), random, u8, shape, {8, 16});
  }
  for (const ElementType type : {u8, u16}) {  // Threads and blocks share these tiles.
    check_against_reference(context(), random, type, {803, 601}, {1, 1});
    check_against_reference(context(), random, type, {1203, 601}, {2, 1});
  }
}

TEST_P(Clahe, WithARangeGivesOnePictureTheSameAtEveryDepth) {
  std::mt19937 random(2);
  const Shape shape{211, 97};
  for (const int bins : {2, 100, 256, 1000, 40000}) {
    Levels levels = random_levels(random, shape, bins);
    levels.front() = 0;
    levels.back() = bins - 1;
    const Levels expected = reference_clahe(levels, shape.width, bins, 65535, 5, {3, 2});
    const auto check = [&](ElementType type, double scale, double offset, double least) {
      SCOPED_TRACE(std::string(to_string(type)) + " in bins: " + std::to_string(bins));
      const Picture picture = picture_of(levels, type, shape, scale, offset);
      ClaheOptions options{5, {3, 2}, ValueRange{offset, offset + scale * (bins - 1)}, bins};
      const Picture result = equalised(context(), picture, options);
      options.range = AutoRange{};
      EXPECT_TRUE(equalised(context(), picture, options) == result);
      if (type != f32) {
        EXPECT_TRUE(result == picture_of(expected, type, shape, 1, least));
        return;
      }
      for (std::int64_t i = 0; i < result.size() && bins <= 1000; ++i) {
        ASSERT_NEAR(result.values<float>()[i] * 65535, expected[i], 0.51);
      }
    };
    check(u16, 1, 17917, 0);
    check(i16, 1, -20000, -32768);
    check(f32, 0.25, -3, 0);
  }
}

TEST_P(Clahe, Takes12BitsIn16AsItsTopEightAndClampsTheRest) {
  std::mt19937 random(3);
  const Shape shape{160, 120};
  const Levels levels = random_levels(random, shape, 5000);
  Levels top_bits = levels;
  for (int& level : top_bits) level = std::min(level, 4095) >> 4;
  EXPECT_TRUE(equalised(context(), picture_of(levels, u16, shape), {.range = ValueRange{0, 4095}}) ==
              picture_of(reference_clahe(top_bits, shape.width, 256, 65535, 2, {}), u16, shape));
}

TEST_P(Clahe, LeavesNanOutAndKeepsIt) {
  std::mt19937 random(4);
  const Picture half = noise(f32, {40, 30}, random);
  Picture whole(f32, {80, 30});
  std::fill_n(whole.values<float>(), whole.size(), std::nanf(""));
  copy(context(), half.view(), whole.view().region({0, 0, 40, 30}));
  const Picture result = equalised(context(), whole, {.tiles = {1, 1}});
  const Picture expected = equalised(context(), half, {.tiles = {1, 1}});
  const Picture finer = equalised(context(), whole);
  for (std::int64_t i = 0; i < half.size(); ++i) {
    const std::int64_t at = whole.index(i % 40, i / 40);
    ASSERT_NEAR(result.values<float>()[at], expected.values<float>()[i], 1e-6);
    ASSERT_TRUE(std::isnan(result.values<float>()[at + 40]));
    ASSERT_NEAR(finer.values<float>()[at], 0.5, 0.5);
  }
}

TEST_P(Clahe, MakesAConstantImageGreyAndIgnoresInfinitiesInItsRange) {
  Picture picture = picture_of(Levels(256 * 256, 7), f32, {256, 256});
  picture.values<float>()[5] = std::numeric_limits<float>::infinity();
  const Picture result = equalised(context(), picture);
  for (const float value : std::span(result.values<float>(), result.size())) ASSERT_NEAR(value, 0.5, 0.02);
}

TEST_P(Clahe, EqualisesLuminanceAndKeepsHueAndAlpha) {
  std::mt19937 random(5);
  const Picture picture = noise(u16, {90, 70, 4}, random);
  const auto pixel = [](const Picture& of, std::int64_t i) { return of.values<std::uint16_t>() + 4 * i; };
  const auto luminance = [](const std::uint16_t* p) { return 0.299 * p[0] + 0.587 * p[1] + 0.114 * p[2]; };
  Levels levels(90 * 70);
  for (int i = 0; i < 90 * 70; ++i)
    levels[i] = static_cast<int>(std::lround(luminance(pixel(picture, i)))) >> 8;
  const Levels wanted = reference_clahe(levels, 90, 256, 65535, 4, {2, 2});
  const Picture result = equalised(context(), picture, {4, {2, 2}, {}, 256});
  for (int i = 0; i < 90 * 70; ++i) {
    const std::uint16_t* before = pixel(picture, i);
    const std::uint16_t* after = pixel(result, i);
    const auto chroma = [](const std::uint16_t* p) { return std::complex<double>(p[0] - p[1], p[2] - p[1]); };
    ASSERT_NEAR(luminance(after), wanted[i], 1.5) << i;
    ASSERT_LE(std::abs(std::arg(chroma(after) / chroma(before))) * std::abs(chroma(after)), 2) << i;
    ASSERT_LE(std::abs(chroma(after)), std::abs(chroma(before)) + 2) << i;
    const bool is_at_edge =
        std::min({after[0], after[1], after[2]}) == 0 || std::max({after[0], after[1], after[2]}) == 65535;
    ASSERT_TRUE(is_at_edge || chroma(after) == chroma(before)) << i;
    ASSERT_EQ(after[3], before[3]);
  }
}

TEST_P(Clahe, TreatsGreyInAnyChannelsAsGrey) {
  std::mt19937 random(6);
  for (const ElementType type : {u8, i16, f32}) {
    const Picture grey = noise(type, {70, 50}, random);
    const auto in_channels = [&](const Picture& picture, std::int64_t channels) {
      ImageView view = picture.view();
      view.shape.channels = channels;
      view.strides.channel = 0;
      return Picture(context(), view);
    };
    const ClaheOptions options{.tiles = {2, 2}};
    const Picture expected = equalised(context(), grey, options);
    EXPECT_TRUE(equalised(context(), in_channels(grey, 3), options) == in_channels(expected, 3));
    Picture with_alpha = in_channels(grey, 2);
    const Picture result = equalised(context(), with_alpha, options);
    MutableImageView first = with_alpha.view();
    first.shape.channels = 1;
    copy(context(), expected.view(), first);
    EXPECT_TRUE(result == with_alpha);
  }
}

struct Case {
  Picture picture;
  ClaheOptions options;
};

Case random_case(std::mt19937& random, bool may_be_automatic) {
  const ElementType type = std::array{u8, u16, i16, f32}[between(random, 0, 3)];
  const Shape shape{between(random, 1, 150), between(random, 1, 60), between(random, 1, 4),
                    between(random, 1, 3)};
  ClaheOptions options{3, {static_cast<int>(between(random, 1, 5)), static_cast<int>(between(random, 1, 3))}};
  if (type == f32 || one_in(random, 2))
    options.range = ValueRange{0.25, type == f32 ? 0.75 : type == u8 ? 200 : 30000};
  if (may_be_automatic && one_in(random, 3)) options.range = AutoRange{};
  if (!one_in(random, 4)) options.bins = between(random, 2, 600);
  Picture picture = noise(type, shape, random);
  if (type == f32) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    for (const float odd : {std::nanf(""), infinity, -infinity})
      picture.values<float>()[random() % picture.size()] = odd;
  }
  return {picture, options};
}

TEST_P(Clahe, GivesABatchInAnyLayoutTheBytesOfSingleCallsOnOneCpuThread) {
  std::mt19937 random(7);
  Context cpu({.threads = 1});
  for (int round = 0; round < (device().is_cuda() ? 100 : 25); ++round) {
    const auto [picture, options] = random_case(random, true);
    Picture expected(picture.type, picture.shape);
    for (std::int64_t image = 0; image < picture.shape.batch; ++image) {
      const auto one_of = [&](auto view) {
        view.data += image * view.strides.batch;
        view.shape.batch = 1;
        return view;
      };
      clahe(cpu, one_of(picture.view()), one_of(expected.view()), options);
    }
    const Layout from = any_layout(random, picture.type, picture.shape, one_in(random, 2));
    const Layout to = any_layout(random, picture.type, picture.shape, one_in(random, 2));
    const Placed image(context(), from, picture);
    on_each_target(device(), [&, &chosen = options](unsigned /*seed*/) {
      const Placed out(context(), to);
      clahe(context(), image.view(), out.view(), chosen);
      EXPECT_TRUE(out.holds_only(expected))
          << describe(from) << " to " << describe(to) << " in round " << round;
    });
  }
}

TEST_P(Clahe, GivesPatchesTheBytesOfTheWhole) {
  std::mt19937 random(8);
  Context cpu;
  for (int round = 0; round < 25; ++round) {
    const auto [picture, options] = random_case(random, false);
    const Shape& shape = picture.shape;
    std::vector<Region> patches;
    const std::int64_t side = between(random, 7, 70);
    for (std::int64_t y = 0; y < shape.height; y += side) {
      for (std::int64_t x = 0; x < shape.width; x += side) {
        patches.push_back({x, y, std::min(side, shape.width - x), std::min(side, shape.height - y)});
      }
    }
    if (one_in(random, 2)) std::ranges::shuffle(patches, random);
    ClaheCounter counter(context(), picture.type, shape, options);
    for (const Region& patch : patches)
      counter.add(context(), picture.view().region(patch), {patch.x, patch.y});
    const Picture expected = equalised(context(), picture, options);
    for (const ClaheTables& tables :
         {counter.tables(context()), clahe_tables(cpu, picture.view(), options)}) {
      Picture result(picture.type, shape);
      for (const Region& patch : patches) {
        apply_clahe(context(), tables, picture.view().region(patch), {patch.x, patch.y},
                    result.view().region(patch));
      }
      EXPECT_TRUE(result == expected) << "round " << round;
    }
  }
}

TEST_P(Clahe, RefusesPatchesThatDoNotFitTheRaster) {
  const Picture picture(u8, {20, 10});
  const ImageView half = picture.view().region({0, 0, 10, 10});
  ClaheCounter counter(context(), u8, picture.shape);
  counter.add(context(), half, {0, 0});
  EXPECT_THAT([&] { counter.tables(context()); }, throws<InvalidArgument>("100 pixels", "cover the 20x10"));
  EXPECT_THAT([&] { counter.add(context(), half, {9, 0}); },
              throws<InvalidArgument>("origin is (9, 0)", "overlaps"));
  counter.add(context(), half, {10, 0});
  const ClaheTables tables = counter.tables(context());
  EXPECT_THAT([&] { apply_clahe(context(), tables, half, {11, 0}); },
              throws<InvalidArgument>("origin is (11, 0)"));
  EXPECT_THAT([&] { apply_clahe(context(), tables, Picture(u16, {1, 1}).view()); },
              throws<InvalidType>("must be u8"));
  EXPECT_THAT([&] { ClaheCounter(context(), f32, {4, 4}); }, throws<InvalidArgument>("range is automatic"));
}

TEST_P(Clahe, NamesTheOptionAtFault) {
  Picture picture(u16, {20, 10});
  const auto with = [&](const ClaheOptions& options) {
    return [&, options] { clahe(context(), picture.view(), options); };
  };
  EXPECT_THAT(with({.tiles = {0, 8}}), throws<InvalidArgument>("clahe: tiles is 0x8"));
  EXPECT_THAT(with({.clip_limit = -1}), throws<InvalidArgument>("clip_limit is -1"));
  EXPECT_THAT(with({.clip_limit = std::nan("")}), throws<InvalidArgument>("clip_limit is nan"));
  EXPECT_THAT(with({.range = ValueRange{5, 5}}), throws<InvalidArgument>("range is 5 to 5"));
  EXPECT_THAT(with({.range = ValueRange{0, HUGE_VAL}}), throws<InvalidArgument>("range is 0 to inf"));
  EXPECT_THAT([] { check_clahe({.range = ValueRange{1, 1.00000001}}); },
              throws<InvalidArgument>("must differ"));
  EXPECT_THAT(with({.bins = 1}), throws<InvalidArgument>("bins is 1"));
  EXPECT_THAT(with({.tiles = {4096, 4096}}),
              throws<OutOfMemory>("4096x4096 tiles with 65536 bins", "2.00 TiB"));
  EXPECT_THAT([&] { clahe(context(), picture.view(), picture.view()); }, throws<InvalidArgument>("overlaps"));
  EXPECT_THAT([&] { clahe(context(), Picture(f64, {2, 2}).view()); }, throws<InvalidType>("is f64"));
  EXPECT_EQ(clahe(context(), Picture(u8, {0, 3}).view()).shape(), (Shape{0, 3}));
}

TEST_P(Clahe, EqualisesAnImageOver4GiB) {
  VG_SKIP_UNLESS_HUGE_TESTS();
  std::mt19937 random(9);
  const Diagonals diagonals(u8, {70001, 62003}, random);
  const AnyImage result = clahe(context(), diagonals.view());
  // Patches use small offsets, so they check the whole image's large ones.
  Context cpu;
  ClaheCounter counter(cpu, u8, diagonals.shape);
  for (std::int64_t y = 0; y < 62003; y += 1000) {
    counter.add(cpu, diagonals.view().region({0, y, 70001, std::min<std::int64_t>(1000, 62003 - y)}), {0, y});
  }
  const ClaheTables tables = counter.tables(cpu);
  for (const std::int64_t y : {0, 31000, 61903}) {
    const Region patch{60001, y, 10000, 100};
    EXPECT_TRUE(Picture(context(), result.view().region(patch)) ==
                Picture(cpu, apply_clahe(cpu, tables, diagonals.view().region(patch), {patch.x, patch.y})));
  }
  EXPECT_THAT([&] { clahe(context(), diagonals.view(), {.tiles = {1, 1}}); },
              throws<InvalidArgument>("tiles is 1x1"));
}

}  // namespace
}  // namespace vergence::test
