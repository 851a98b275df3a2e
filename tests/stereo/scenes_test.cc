// What stereo finds in rendered pairs.
#include <algorithm>
#include <climits>
#include <span>

#include "results.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(StereoScenes);

TEST_P(StereoScenes, FindsAWallARoadAndBoxes) {
  const StereoScene scene = street({321, 203, 3}, 48);
  for (const StereoPreset preset : presets) {
    SCOPED_TRACE(name_of(preset));
    const Maps maps(context(), scene, {48, 0, preset});
    EXPECT_GT(maps.within(1, scene.truth), 0.95);
    EXPECT_GT(maps.trusted(maps.all()), 0.8);
    const auto is_trusted_but_wrong = [&](auto i) {
      return maps.confidence[i] > 0 && std::abs(maps.disparity[i] - scene.truth[i]) > 2;
    };
    EXPECT_LT(maps.share(maps.all(), is_trusted_but_wrong), 0.01);
  }
}

TEST_P(StereoScenes, ResolvesFractionsOfAPixel) {
  const StereoScene scene({300, 100}, {{.disparity = 8, .per_column = 0.013F}});
  for (const StereoPreset preset : presets) {
    // Whole pixels would put 40% within this.
    EXPECT_GT(Maps(context(), scene, {16, 0, preset}).within(0.2F, scene.truth, {20, 0, 280, 100}), 0.8)
        << name_of(preset);
  }
}

// The poles have the wall's own brightness and kind of texture, and stand on odd and even columns.
TEST_P(StereoScenes, KeepsPolesFourPixelsWideAt1080p) {
  std::vector<Surface> surfaces{{.disparity = 12}};
  for (int i = 0; i < 8; ++i)
    surfaces.push_back(
        {.disparity = 30.0F + 13 * i - (i % 4 > 1 ? 1 : 0), .region = {300 + 201 * i, 100, 4, 900}});
  const StereoScene scene({1920, 1080}, surfaces);
  for (const StereoPreset preset : presets) {
    const Maps maps(context(), scene, {128, 0, preset});
    for (const Surface& pole : std::span(surfaces).subspan(1)) {
      EXPECT_GT(maps.within(1, scene.truth, pole.region), 0.7)
          << name_of(preset) << ", column " << pole.region.x;
    }
  }
}

constexpr Region board{100, 40, 120, 90};

StereoScene board_before_a_wall(float contrast) {
  return {{300, 170},
          {{.disparity = 5}, {.disparity = 20, .region = board, .brightness = 200, .contrast = contrast}}};
}

TEST_P(StereoScenes, FindsABoardWhoseTextureIsNoStrongerThanTheNoise) {
  const StereoScene scene = board_before_a_wall(1.5F);
  for (const StereoPreset preset : presets) {
    EXPECT_GT(Maps(context(), scene, {32, 0, preset}).within(2, scene.truth, board), 0.9) << name_of(preset);
  }
}

TEST_P(StereoScenes, DoubtsABoardWithNoTextureAtAll) {
  const StereoScene scene = board_before_a_wall(0);
  for (const StereoPreset preset : presets) {
    const Maps maps(context(), scene, {32, 0, preset});
    const auto wrong_above = [&](float confidence) {
      return maps.share(board, [&](auto i) {
        return maps.confidence[i] > confidence && std::abs(maps.disparity[i] - 20) > 2;
      });
    };
    EXPECT_LT(wrong_above(0), 0.15) << name_of(preset);
    EXPECT_LT(wrong_above(0.25F), 0.05) << name_of(preset);
  }
}

TEST_P(StereoScenes, FillsWhatOneCameraCannotSeeFromTheBackgroundWithoutConfidence) {
  const StereoScene scene(
      {240, 120}, {{.disparity = 10}, {.disparity = 34, .region = {120, 20, 70, 80}, .brightness = 190}});
  for (const StereoPreset preset : presets) {
    const Maps maps(context(), scene, {48, 0, preset});
    for (const Region& unseen : {Region{99, 24, 18, 72}, Region{0, 0, 8, 120}}) {
      EXPECT_GT(maps.within(1, scene.truth, unseen), 0.95) << name_of(preset);
      EXPECT_LT(maps.trusted(unseen), 0.03) << name_of(preset);
    }
  }
}

TEST_P(StereoScenes, DistrustsTheNearEndOfTheRangeAndWhatLiesBeyond) {
  for (const float disparity : {23.0F, 24.0F, 40.0F}) {
    const Region box{100, 20, 80, 60};
    const StereoScene scene({240, 100},
                            {{.disparity = 6}, {.disparity = disparity, .region = box, .brightness = 170}});
    for (const StereoPreset preset : presets) {
      const Maps maps(context(), scene, {24, 0, preset});
      EXPECT_LT(maps.trusted({104, 24, 72, 52}), disparity < 25 ? 0.02 : 0.25)
          << name_of(preset) << " at " << disparity;
      EXPECT_GT(maps.trusted({190, 0, 50, 100}), 0.95);
    }
  }
}

TEST_P(StereoScenes, TakesAnyRange) {
  const struct {
    int least;
    int limit;
    float disparity;
  } cases[] = {{0, 70, 66},     {0, 300, 280},   {-40, 10, -25},
               {-90, -60, -70}, {200, 217, 208}, {-1000, 1048, 150}};
  for (const auto& [least, limit, disparity] : cases) {
    const StereoScene scene({1100, 24}, {{.disparity = disparity}});
    for (const StereoPreset preset : presets) {
      EXPECT_GT(Maps(context(), scene, {limit, least, preset}).within(0.5F, scene.truth, {300, 0, 700, 24}),
                0.99)
          << name_of(preset) << " from " << least << " to " << limit;
    }
  }
}

TEST_P(StereoScenes, LeavesOutDisparitiesAsLargeAsTheWidth) {
  const StereoScene scene({90, 20}, {{.disparity = 5}});
  const StereoResult result = stereo(context(), scene.left_view(), scene.right_view(), {INT_MAX, INT_MIN});
  EXPECT_EQ(result.min_disparity, -89);
  EXPECT_EQ(result.max_disparity, 90);
  EXPECT_GT(Maps(context(), result).within(1, scene.truth), 0.9);
}

TEST_P(StereoScenes, EstimatesARangeThatHoldsASmallNearObject) {
  for (const int width : {300, 1300}) {
    const float near = width / 8.0F;
    const StereoScene scene(
        {width, width / 3},
        {{.disparity = width / 50.0F},
         {.disparity = near, .region = {width / 2, 20, width / 20, width / 20}, .brightness = 170}});
    const StereoResult result =
        stereo(context(), scene.left_view(), scene.right_view(), {.preset = StereoPreset::fast});
    EXPECT_GT(result.max_disparity, near + 1);
    EXPECT_LT(result.max_disparity, 1.5 * near);
  }
}

TEST_P(StereoScenes, EstimatesARangeThatHoldsAPole) {
  const StereoScene scene({1600, 400}, {{.disparity = 15}, {.disparity = 150, .region = {801, 150, 4, 250}}});
  const StereoResult result =
      stereo(context(), scene.left_view(), scene.right_view(), {.preset = StereoPreset::fast});
  EXPECT_GT(result.max_disparity, 151);
  EXPECT_LT(result.max_disparity, 200);
}

TEST_P(StereoScenes, AnEstimatesRoomToSpareGivesWayToTheLimit) {
  const StereoScene scene({2048, 24}, {{.disparity = 230}});
  const StereoResult result =
      stereo(context(), scene.left_view(), scene.right_view(), {{}, -1800, StereoPreset::fast});
  EXPECT_EQ(result.range_source, RangeSource::estimated);
  EXPECT_EQ(result.max_disparity, 248);
}

TEST_P(StereoScenes, GivesNoConfidenceToHorizontalStripes) {
  StereoScene scene({120, 60}, {{}});
  for (std::int64_t i = 0; i < std::ssize(scene.left); ++i)
    scene.left[i] = scene.right[i] = i / 120 * 77 % 256;
  for (const StereoPreset preset : presets) {
    const Maps maps(context(), scene, {32, 0, preset});
    EXPECT_EQ(maps.trusted(maps.all()), 0) << name_of(preset);
  }
}

TEST_P(StereoScenes, GivesNoConfidenceWithoutTexture) {
  for (const float brightness : {0.0F, 128.0F, 255.0F}) {
    const StereoScene scene({101, 40}, {{.brightness = brightness, .contrast = 0}}, 0);
    for (const StereoPreset preset : presets) {
      for (const std::optional<int> limit : {std::optional<int>(), {32}}) {
        const Maps maps(context(), scene, {limit, 0, preset});
        EXPECT_EQ(maps.trusted(maps.all()), 0);
        EXPECT_TRUE(std::ranges::all_of(maps.disparity, [](float value) { return std::isfinite(value); }));
      }
    }
  }
}

TEST_P(StereoScenes, IsNotMisledByUnevenLighting) {
  StereoScene scene({400, 120}, {{.disparity = 30, .contrast = 2}}, 0.5F);
  for (std::int64_t i = 0; i < std::ssize(scene.left); ++i) {
    const auto shading = [](std::int64_t x) { return 60 * std::sin(x / 70.0); };
    scene.left[i] += std::lround(shading(i % 400));
    scene.right[i] += std::lround(shading(i % 400 + 30) + 25 * std::cos(i % 400 / 110.0));
  }
  for (const StereoPreset preset : presets) {
    EXPECT_GT(Maps(context(), scene, {96, 0, preset}).within(1, scene.truth, {40, 0, 360, 120}), 0.97)
        << name_of(preset);
  }
}

TEST_P(StereoScenes, FindsTheDetailOnAPedestalOrBesideGlare) {
  const StereoScene scene = street({300, 200}, 32);
  const Region rest{0, 50, 270, 150};
  const auto matched_with = [&](const auto& change) {
    std::vector<std::uint16_t> left(scene.left.size());
    std::vector<std::uint16_t> right(left);
    for (int i = 0; i < std::ssize(left); ++i) {
      left[i] = change(scene.left[i], i % 300, i / 300, true);
      right[i] = change(scene.right[i], i % 300, i / 300, false);
    }
    const Maps maps(context(), stereo(context(), view_of(left.data(), scene.shape),
                                      view_of(right.data(), scene.shape), {32}));
    return maps.share(rest, [&](auto i) {
      return maps.confidence[i] > 0 && std::abs(maps.disparity[i] - scene.truth[i]) < 1;
    });
  };
  const double nearly_as_plain = matched_with([](int value, int, int, bool) { return value; }) - 0.03;
  EXPECT_GT(nearly_as_plain, 0.7);
  EXPECT_GT(matched_with([](int value, int, int, bool) { return 30000 + value; }), nearly_as_plain);
  EXPECT_GT(matched_with([](int value, int, int y, bool) { return y < 40 ? 65535 : 2 * value; }),
            nearly_as_plain);
  EXPECT_GT(matched_with([](int value, int x, int, bool is_left) {
              return is_left && x > 288 ? 3000 + value : value;
            }),
            nearly_as_plain);
}

TEST_P(StereoScenes, IgnoresExposureAndBitDepth) {
  const StereoScene scene = street({200, 130, 3}, 32);
  const auto scaled = [](const std::vector<std::uint8_t>& values, double gain) {
    std::vector<std::uint16_t> result(values.size());
    std::ranges::transform(values, result.begin(), [&](int value) { return std::lround(value * gain); });
    return result;
  };
  for (const StereoPreset preset : presets) {
    const Maps plain(context(), scene, {32, 0, preset});
    for (const auto& [left_gain, right_gain] :
         {std::pair{257.0, 257.0}, {16.0, 16.0}, {1.0, 1.0}, {200.0, 240.0}}) {
      const auto left = scaled(scene.left, left_gain);
      const auto right = scaled(scene.right, right_gain);
      const Maps maps(context(), stereo(context(), view_of(left.data(), scene.shape),
                                        view_of(right.data(), scene.shape), {32, 0, preset}));
      EXPECT_GT(maps.within(0.5F, plain.disparity), 0.99) << name_of(preset) << " with gain " << left_gain;
    }
  }
}

}  // namespace
}  // namespace vergence::test
