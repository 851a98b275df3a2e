#include <array>
#include <cmath>

#include "cli/program_test.h"
#include "vergence/surf.h"
#include "vergence/verify.h"

namespace vergence::test {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::StartsWith;
using Row = std::vector<float>;

constexpr Shape view_shape{160, 120};
constexpr int moved_by = 16;
constexpr std::string_view keypoints_header = "x,y,size,angle,response,octave,sign,cov_xx,cov_xy,cov_yy";
constexpr std::string_view matches_header = "x1,y1,x2,y2,distance,second_distance,index1,index2\n";

class FeatureCommands : public ProgramTest {
 public:
  /// Two views of a wall of random tiles.
  void SetUp() override {
    ProgramTest::SetUp();
    constexpr int tile = 5;
    Image<std::uint8_t> wall(context, {view_shape.width + moved_by, view_shape.height});
    const auto greys = values_of<std::uint8_t>(noise(ElementType::u8, wall.shape()));
    for (std::int64_t y = 0; y < wall.height(); ++y) {
      for (std::int64_t x = 0; x < wall.width(); ++x)
        wall.row(y)[x] = greys[y / tile * wall.width() + x / tile];
    }
    write_image(context, folder / "a.png", wall.view().region({0, 0, view_shape.width, view_shape.height}));
    write_image(context, folder / "b.pgm",
                wall.view().region({moved_by, 0, view_shape.width, view_shape.height}));
  }

  static Words features(Words more) {
    more.insert(more.begin(), {"features", "a.png", "-o", "out.csv"});
    return more;
  }

  static Words matches(Words more) {
    more.insert(more.begin(), {"match", "a.png", "b.pgm", "-o", "out.csv"});
    return more;
  }

  /// Runs the program, which must succeed, and gives the numbers under its header.
  std::vector<Row> table_from(const Words& words) {
    last = run(words);
    EXPECT_EQ(last.status, 0) << last.errors;
    std::istringstream file(file_bytes(folder / "out.csv"));
    std::getline(file, header);
    std::vector<Row> rows;
    for (std::string line; std::getline(file, line);) {
      std::istringstream cells(line);
      Row& row = rows.emplace_back();
      for (std::string cell; std::getline(cells, cell, ',');) row.push_back(std::stof(cell));
    }
    return rows;
  }

  Keypoints keypoints_of(const std::string& name, const SurfOptions& options = {}) {
    return surf(context, read_image(context, folder / name), options);
  }

  Outcome last;
  std::string header;
};

TEST_F(FeatureCommands, WriteTheLibrarysKeypointsExactly) {
  const auto rows = table_from(
      features({"--descriptors", "--max-keypoints=15", "--threshold=20", "--grid=3x2", "--octaves=2",
                "--intervals=5", "--first-size=9", "--step=2", "--edge-weight=1.5", "--noise=3",
                "--orientation=fast", "--length=128", "--unweighted", "--range=10,240", "--preview=p.png"}));
  const Keypoints expected = keypoints_of("a.png", {.detect = {15, 20, 2, 5, 9, 2, 1.5F, {3, 2}, {}, 3},
                                                    .orientation = Orientation::fast,
                                                    .describe = {128, false},
                                                    .range = ValueRange{10, 240}});
  EXPECT_THAT(header, StartsWith(std::string(keypoints_header) + ",d0,d1,"));
  EXPECT_THAT(last.output, StartsWith("device: cpu\nkeypoints: 15 (the most"));
  ASSERT_EQ(rows.size(), 15);
  for (int i = 0; i < 15; ++i) {
    const float* covariance = expected.covariance.row(i);
    Row row{expected.xy.row(i)[0],
            expected.xy.row(i)[1],
            *expected.size.row(i),
            *expected.angle.row(i),
            *expected.response.row(i),
            static_cast<float>(*expected.octave.row(i)),
            static_cast<float>(*expected.sign.row(i)),
            covariance[0],
            covariance[1],
            covariance[3]};
    row.insert(row.end(), expected.descriptors.row(i), expected.descriptors.row(i) + 128);
    ASSERT_EQ(rows[i], row) << i;
  }
  EXPECT_EQ(read_image_info(folder / "p.png").shape, (Shape{view_shape.width, view_shape.height, 3}));
}

TEST_F(FeatureCommands, TakeAMaskOfAnyType) {
  Image<std::uint16_t> mask(context, {view_shape.width, view_shape.height, 3});
  for (std::int64_t y = 0; y < mask.height(); ++y) {
    for (std::int64_t i = 0; i < 3 * mask.width(); ++i) mask.row(y)[i] = y < 50 && i % 3 == 2 ? 256 : 0;
  }
  write_image(context, folder / "top.png", mask);
  const auto is_at_the_top = [](int column) {
    return ::testing::AllOf(::testing::Not(::testing::IsEmpty()),
                            Each(::testing::Truly([column](const Row& row) { return row[column] < 50; })));
  };
  EXPECT_THAT(table_from(features({"--mask", "top.png"})), is_at_the_top(1));
  EXPECT_EQ(header, keypoints_header);
  EXPECT_THAT(table_from(matches({"--mask-a", "top.png", "--ratio", "none"})), is_at_the_top(1));
  EXPECT_THAT(table_from(matches({"--mask-b", "top.png", "--ratio", "none"})), is_at_the_top(3));
}

TEST_F(FeatureCommands, WriteTheLibrarysMatches) {
  const auto rows =
      table_from(matches({"--ratio", "0.95", "--cross-check", "--quiet", "--preview", "p.jpg"}));
  EXPECT_EQ(last.output + last.errors, "");
  const Keypoints a = keypoints_of("a.png");
  const Keypoints b = keypoints_of("b.pgm");
  const Matches expected = match(context, a, b, {.ratio = 0.95F, .cross_check = true});
  ASSERT_EQ(std::ssize(rows), expected.count(context));
  ASSERT_GT(rows.size(), 30);
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    const std::int32_t* pair = expected.indices.row(i);
    ASSERT_EQ(rows[i],
              (Row{a.xy.row(pair[0])[0], a.xy.row(pair[0])[1], b.xy.row(pair[1])[0], b.xy.row(pair[1])[1],
                   *expected.distances.row(i), *expected.second_distances.row(i), static_cast<float>(pair[0]),
                   static_cast<float>(pair[1])}));
  }
  EXPECT_EQ(read_image_info(folder / "p.jpg").shape, (Shape{2 * view_shape.width, view_shape.height, 3}));
}

TEST_F(FeatureCommands, VerifyingKeepsOnlyTheInliersAndGivesTheModel) {
  const std::size_t all = table_from(matches({"--ratio", "none"})).size();
  const auto rows = table_from(
      matches({"--ratio=none", "--verify=homography", "--seed=7", "--max-error=1", "--model-out=h.txt"}));
  EXPECT_LT(rows.size(), all);
  EXPECT_GT(rows.size(), all / 2);
  for (const Row& row : rows) EXPECT_LT(std::hypot(row[0] - moved_by - row[2], row[1] - row[3]), 1.1);
  EXPECT_THAT(last.output, HasSubstr("inliers: " + std::to_string(rows.size()) + "\nhomography:\n"));
  std::array<double, 9> model{};
  std::istringstream file(file_bytes(folder / "h.txt"));
  for (double& value : model) file >> value;
  EXPECT_THAT(model, ::testing::Pointwise(::testing::DoubleNear(0.1),
                                          std::array<double, 9>{1, 0, -moved_by, 0, 1, 0, 0, 0, 1}));
}

TEST_F(FeatureCommands, MatchARectifiedPairWithinItsRange) {
  const auto disparities = [&](const std::string& least, const std::string& limit) {
    std::vector<float> found;
    for (const Row& row :
         table_from(matches({"--rectified", "--min-disparity", least, "--max-disparity", limit}))) {
      found.push_back(row[0] - row[2]);
    }
    EXPECT_GT(found.size(), 5);
    return found;
  };
  EXPECT_THAT(disparities("15.5", "16.5"), Each(::testing::FloatNear(moved_by, 0.5)));
  EXPECT_THAT(disparities("-60", "0"), Each(::testing::Lt(0)));
}

TEST_F(FeatureCommands, FindingNothingGivesAHeaderAndANote) {
  make_file("dot.pgm", "P5 1 1 255 x");
  EXPECT_THAT(table_from({"features", "dot.pgm", "-o", "out.csv", "--preview", "p.png"}),
              ::testing::IsEmpty());
  EXPECT_EQ(header, keypoints_header);
  EXPECT_THAT(last.errors, HasSubstr("'dot.pgm' has no keypoints"));

  table_from({"match", "a.png", "dot.pgm", "-o", "out.csv", "--verify=fundamental", "--model-out=f.csv",
              "--preview=p.png"});
  EXPECT_EQ(file_bytes(folder / "out.csv"), matches_header);
  EXPECT_EQ(file_bytes(folder / "f.csv"), "0,0,0\n0,0,0\n0,0,0\n");
  EXPECT_THAT(last.errors, HasSubstr("'dot.pgm' has no keypoints"));
  EXPECT_THAT(last.output, HasSubstr("fundamental matrix: none\n"));

  table_from(matches({"--max-keypoints=3", "--ratio=none", "--verify=homography"}));
  EXPECT_EQ(file_bytes(folder / "out.csv"), matches_header);
  EXPECT_THAT(last.errors, HasSubstr("no homography fits"));
}

TEST_F(FeatureCommands, RefuseWrongCallsBeforeReadingAnything) {
  fs::remove(folder / "a.png");
  expect_failure(features({"--length", "32"}), 2, {"--length is '32', but must be 64 or 128"});
  expect_failure(features({"--grid", "17x1"}), 2, {"--grid is '17x1', but must be from 1 to 16"});
  expect_failure(features({"--orientation", "up"}), 2, {"--orientation is 'up'"});
  expect_failure(features({"--octaves", "6", "--step", "4"}), 2, {"the largest filter"});
  expect_failure(features({"--preview", "p.pfm"}), 2, {"p.pfm"});
  expect_failure({"features", "a.png", "-o", "k.png"}, 2, {"'k.png' will hold text"});
  expect_failure(matches({"--ratio", "1.5"}), 2, {"--ratio is '1.5', but must be above 0"});
  expect_failure(matches({"--verify", "affine"}), 2, {"homography or fundamental"});
  expect_failure(matches({"--verify=homography", "--confidence=2"}), 2, {"--confidence is '2'"});
  expect_failure(matches({"--model-out", "h.txt"}), 2, {"--verify"});
  expect_failure(matches({"--max-disparity", "9"}), 2, {"--rectified"});
  expect_failure(matches({"--rectified", "--max-disparity", "0"}), 2, {"max_disparity"});
}

TEST_F(FeatureCommands, NeverOverwriteAnInputNorLeaveHalfAResult) {
  expect_failure(features({"--mask", "b.pgm", "--preview", "a.png"}), 2, {"a.png"});
  write_image(context, folder / "m.png", noise(ElementType::u8, {9, 7}));
  expect_failure(matches({"--mask-b", "m.png", "--preview", "m.png"}), 2, {"m.png"});
  expect_failure(matches({"--verify=homography", "--model-out=out.csv"}), 2, {"out.csv"});
  expect_failure(features({"--mask", "m.png"}), 1, {"'m.png' is 9x7, but must be 160x120"});
  expect_failure({"match", "a.png", "missing.png", "-o", "out.csv"}, 1, {"missing.png"});
  write_image(context, folder / "nan.pfm", noise(ElementType::f32, view_shape));
  expect_failure({"match", "a.png", "nan.pfm", "-o", "out.csv"}, 1, {"'nan.pfm'", "NaN"});
  expect_failure(features({"--descriptors"}), 1, {"out.csv"}, [] { limit_file_size(2000); });
}

}  // namespace
}  // namespace vergence::test
