#include "results.h"
#include "stereo/pipeline.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(StereoRefuses);

/// Refusals come before any pixel is read, so one byte stands for an image of any size.
template <class T = std::uint8_t>
auto call(Context& context, Shape left, Shape right, StereoOptions options) {
  return [&context, left, right, options] {
    static const T pixel{};
    stereo(context, view_of(&pixel, left), view_of(&pixel, right), options);
  };
}

TEST_P(StereoRefuses, ShapesThatAreNoPair) {
  EXPECT_THAT(call(context(), {64, 48}, {60, 48}, {16}), throws<InvalidArgument>("64x48", "60x48"));
  EXPECT_THAT(call(context(), {0, 48}, {0, 48}, {16}), throws<InvalidArgument>("0x48", "1 to 65535"));
  EXPECT_THAT(call(context(), {70000, 4}, {70000, 4}, {16}),
              throws<InvalidArgument>("70000x4", "1 to 65535"));
  EXPECT_THAT(call(context(), {8, 8, 3}, {8, 8, 5}, {4}), throws<InvalidArgument>("right", "5 channels"));
  EXPECT_THAT(call(context(), {8, 8, 1, 2}, {8, 8}, {4}), throws<InvalidArgument>("left", "batch of 2"));
  EXPECT_THAT(call<float>(context(), {8, 8}, {8, 8}, {4}), throws<InvalidType>("f32", "u8 or u16"));
}

TEST_P(StereoRefuses, RangesThatCannotBeSearched) {
  const Shape shape{3000, 8};
  EXPECT_THAT(call(context(), shape, shape, {12, 12}), throws<InvalidArgument>("empty", "12"));
  EXPECT_THAT(call(context(), shape, shape, {-3, 0}), throws<InvalidArgument>("empty", "-3"));
  EXPECT_THAT(call(context(), shape, shape, {{}, 3000}),
              throws<InvalidArgument>("min_disparity is 3000", "width"));
  EXPECT_THAT(call(context(), shape, shape, {-2999, -4000}),
              throws<InvalidArgument>("max_disparity is -2999", "width"));
  EXPECT_THAT(call(context(), shape, shape, {2049}), throws<InvalidArgument>("2049 disparities", "2048"));
}

TEST_P(StereoRefuses, AJobTooLargeForMemoryAndStillWorks) {
  const Shape huge{30000, 30000, 3};
  EXPECT_THAT(call(context(), huge, huge, {2000}),
              throws<OutOfMemory>("30000x30000", "2000 disparities", "needs"));
  EXPECT_THAT([&] { check_stereo(context(), huge, huge, {2000}); }, throws<OutOfMemory>("30000x30000"));
  EXPECT_EQ(context().memory_usage().peak_in_use, 0);
  const StereoScene scene({80, 30}, {{.disparity = 4}});
  EXPECT_GT(Maps(context(), scene, {16}).within(1, scene.truth), 0.95);
}

TEST_P(StereoRefuses, AnEstimateTooLargeForMemoryFromTheShapes) {
  const Shape shape{512, 480};
  Context small({.device = device(), .threads = 1, .memory_limit = 24 << 20});
  EXPECT_NO_THROW(check_stereo(small, shape, shape, {32, 0, StereoPreset::fast}));
  EXPECT_THAT([&] { check_stereo(small, shape, shape, {.preset = StereoPreset::fast}); },
              throws<OutOfMemory>("512x480", "no max_disparity"));
}

TEST_P(StereoRefuses, AnUnknownPreset) {
  EXPECT_THAT(call(context(), {8, 8}, {8, 8}, {4, 0, StereoPreset{7}}),
              throws<InvalidArgument>("preset is 7"));
}

TEST_P(StereoRefuses, NoMoreAndNoLessThanItNeeds) {
  const StereoScene scene = street({640, 240}, 64);
  const AnyImage left = clone(context(), scene.left_view());
  const AnyImage right = clone(context(), scene.right_view());
  for (const StereoPreset preset : presets) {
    const std::int64_t stated =
        stereo_stages::bytes_to_match(context(), {640, 240, 0, 64, preset == StereoPreset::accurate});
    Context enough({.device = device(), .memory_limit = stated + stated / 8});
    EXPECT_GT(Maps(enough, stereo(enough, left, right, {64, 0, preset})).within(1, scene.truth), 0.9);
    EXPECT_GE(enough.memory_usage().peak_in_use, stated);
    Context too_little({.device = device(), .memory_limit = stated - 1});
    EXPECT_THAT([&] { stereo(too_little, left, right, {64, 0, preset}); },
                throws<OutOfMemory>("stereo: a 640x240 pair"));
  }
}

}  // namespace
}  // namespace vergence::test
