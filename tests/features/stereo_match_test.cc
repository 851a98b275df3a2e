#include "match_reference.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

VG_DEVICE_SUITE(StereoMatching);

struct Side {
  /// Positions are on a grid of half pixels, so that many pairs lie exactly on a limit.
  Side(int rows, int height, unsigned seed) : descriptors(rows, 5, seed) {
    std::mt19937 random(seed);
    for (int row = 0; row < rows; ++row) {
      xy.push_back(static_cast<float>(random() % 200) / 2);
      xy.push_back(static_cast<float>(random() % (2 * height)) / 2 - 20);
      size.push_back(static_cast<float>(8 + random() % 8));
      octave.push_back(random() % 16 == 0 ? static_cast<int>(random() % 11) - 1 : 0);
      sign.push_back(random() % 2 == 0 ? 1 : -1);
    }
  }

  KeypointsView view() const {
    const auto column = [](const auto& values) { return view_of(values.data(), {1, std::ssize(values)}); };
    return {.xy = view_of(xy.data(), {2, descriptors.rows}),
            .size = column(size),
            .octave = column(octave),
            .sign = column(sign),
            .descriptors = descriptors.view()};
  }

  std::vector<float> xy;
  std::vector<float> size;
  std::vector<int> octave;
  std::vector<int> sign;
  Table descriptors;
};

MatchList by_the_rules(const Side& left, const Side& right, const StereoMatchOptions& options) {
  const bool has_all = !left.size.empty() && !right.size.empty();
  const auto admits = [&](int i, int j) {
    const float disparity = left.xy[2 * i] - right.xy[2 * j];
    if (disparity < options.min_disparity || disparity >= options.max_disparity.value_or(infinity))
      return false;
    const int octave = has_all ? std::clamp(std::max(left.octave[i], right.octave[j]), 0, 7) : 0;
    if (std::abs(left.xy[2 * i + 1] - right.xy[2 * j + 1]) > std::ldexp(options.row_tolerance, octave))
      return false;
    return !has_all ||
           (left.sign[i] == right.sign[j] && left.size[i] <= options.max_size_ratio * right.size[j] &&
            right.size[j] <= options.max_size_ratio * left.size[i]);
  };
  return brute_force(left.descriptors, right.descriptors, {options.ratio, options.cross_check}, admits);
}

MatchList matched(Context& context, const Side& left, const Side& right,
                  const StereoMatchOptions& options = {}) {
  return list_of(context, match_stereo(context, left.view(), right.view(), options));
}

TEST_P(StereoMatching, PrefersAnAdmissibleKeypointToACloserDescriptor) {
  const std::array left_xy{50.0F, 10.0F};
  const std::array right_xy{40.0F, 13.0F, 51.0F, 10.0F, 30.0F, 11.5F};
  const Table left(1, {1});
  const Table right(1, {1, 1, 4});
  const Matches matches =
      match_stereo(context(), {.xy = view_of(left_xy.data(), {2, 1}), .descriptors = left.view()},
                   {.xy = view_of(right_xy.data(), {2, 3}), .descriptors = right.view()});
  EXPECT_THAT(list_of(context(), matches), ElementsAre(Match{0, 2, 3, -1, infinity}));
}

TEST_P(StereoMatching, EqualsBruteForceAmongTheAdmissible) {
  const std::array<StereoMatchOptions, 6> all_options{{
      {},
      {.min_disparity = -10, .max_disparity = 25, .cross_check = true},
      {.min_disparity = -infinity, .row_tolerance = 0, .max_size_ratio = infinity},
      {.row_tolerance = 0.01F, .ratio = std::nullopt},
      {.row_tolerance = 0.5F, .max_size_ratio = 1, .ratio = std::nullopt, .cross_check = true},
      {.row_tolerance = infinity},
  }};
  for (const int height : {30, 3000}) {
    const Side left(200, height, 1);
    Side right(230, height, 2);
    for (int row = 0; row < 200; ++row)
      right.xy[2 * row + 1] = left.xy[2 * row + 1] + (row % 3 == 0 ? 2.0F : 0);
    for (const StereoMatchOptions& options : all_options) {
      const MatchList list = matched(context(), left, right, options);
      EXPECT_EQ(list, by_the_rules(left, right, options)) << height << ", " << options.row_tolerance;
      EXPECT_FALSE(list.empty());
    }
  }
}

TEST_P(StereoMatching, UsesOnlyTheMembersThatBothSidesGive) {
  const Side left(100, 40, 3);
  Side right(100, 40, 4);
  right.size.clear();
  right.octave.clear();
  right.sign.clear();
  EXPECT_EQ(matched(context(), left, right), by_the_rules(left, right, {}));
}

TEST_P(StereoMatching, ReadsOctavesThatArePackedAsInOpenCVsSift) {
  const Side plain(100, 40, 3);
  Side packed = plain;
  for (int& octave : packed.octave) octave = 0x700200 | (octave & 255);
  const Side right(100, 40, 4);
  EXPECT_EQ(matched(context(), packed, right), by_the_rules(plain, right, {}));
}

TEST_P(StereoMatching, TakesAnyFiniteRow) {
  Side side(60, 10, 5);
  for (int row = 0; row < 60; ++row)
    side.xy[2 * row + 1] = std::array{-3e38F, -1e9F, 0.0F, 2e9F, 3e38F}[row % 5];
  EXPECT_EQ(matched(context(), side, side), by_the_rules(side, side, {}));
}

TEST_P(StereoMatching, FindsEachOf100000KeypointsInAShiftedCopy) {
  Side left(100'000, 100'000, 6);
  std::ranges::fill(left.octave, 0);
  Side right = left;
  for (int row = 0; row < 100'000; ++row) right.xy[2 * row] -= 7;
  const MatchList list = matched(context(), left, right, {.row_tolerance = 0.25F});
  EXPECT_EQ(std::ranges::count_if(list, [](const Match& match) { return match.index == match.row; }),
            100'000);
}

TEST_P(StereoMatching, IgnoresRowsPastTheCounts) {
  Side left(100, 20, 7);
  Side right(100, 20, 8);
  KeypointsView left_view = left.view();
  KeypointsView right_view = right.view();
  left_view.row_count = counted(context(), left.descriptors.rows = 80);
  right_view.row_count = counted(context(), right.descriptors.rows = 60);
  left.xy.back() = right.size.back() = right.descriptors.values.back() = not_a_number;
  EXPECT_EQ(list_of(context(), match_stereo(context(), left_view, right_view)),
            by_the_rules(left, right, {}));
}

TEST_P(StereoMatching, EmptySidesGiveEmptyResults) {
  const Side some(10, 20, 9);
  for (const KeypointsView& none : {Side(0, 1, 0).view(), KeypointsView{}}) {
    EXPECT_THAT(list_of(context(), match_stereo(context(), none, some.view())), IsEmpty());
    EXPECT_THAT(list_of(context(), match_stereo(context(), some.view(), none)), IsEmpty());
  }
}

TEST_P(StereoMatching, ReportsFaultsWhenTheCountIsRead) {
  const Side good(10, 20, 10);
  std::array bad{good, good, good, good};
  bad[0].xy[4] = infinity;
  bad[1].xy[5] = not_a_number;
  bad[2].size[9] = 0;
  bad[3].descriptors.values[7] = not_a_number;
  for (int i = 0; i < 4; ++i) {
    const Matches matches = i % 2 == 0 ? match_stereo(context(), bad[i].view(), good.view())
                                       : match_stereo(context(), good.view(), bad[i].view());
    EXPECT_THAT([&] { matches.count(context()); },
                throws<InvalidArgument>(i < 3 ? "keypoint" : "descriptor"));
  }
}

TEST_P(StereoMatching, RefusesBadShapesAndOptions) {
  const Side side(10, 20, 11);
  const auto with = [&](const KeypointsView& right, StereoMatchOptions options = {}) {
    return [&, right, options] { match_stereo(context(), side.view(), right, options); };
  };
  EXPECT_THAT(with(side.view(), {5, 5}),
              throws<InvalidArgument>("min_disparity is 5", "below max_disparity"));
  EXPECT_THAT(with(side.view(), {.row_tolerance = -1}), throws<InvalidArgument>("row_tolerance is -1"));
  EXPECT_THAT(with(side.view(), {.max_size_ratio = 0.5F}), throws<InvalidArgument>("max_size_ratio is 0.5"));
  EXPECT_THAT(with(side.view(), {.ratio = 2}), throws<InvalidArgument>("match_stereo: ratio is 2"));
  EXPECT_THAT(with({.descriptors = side.descriptors.view()}), throws<InvalidArgument>("right keypoints' xy"));
  EXPECT_THAT(with({.xy = side.view().xy}), throws<InvalidArgument>("descriptors are missing"));
  KeypointsView float_signs = side.view();
  float_signs.sign = float_signs.size;
  EXPECT_THAT(with(float_signs), throws<InvalidType>("sign is f32"));
}

}  // namespace
}  // namespace vergence::test
