#include "vergence/stereo.h"

#include <cmath>

#include "cli/program_test.h"

namespace vergence::test {
namespace {

using ::testing::HasSubstr;

constexpr std::int64_t width = 160;
constexpr std::int64_t height = 96;
constexpr int shift = 9;

class StereoCommand : public ProgramTest {
 public:
  void SetUp() override {
    ProgramTest::SetUp();
    write_pair("left.png", "right.png", ElementType::u8, 3);
  }

  /// Two views of a textured wall at a disparity of `shift`.
  void write_pair(const std::string& left, const std::string& right, ElementType type, int channels) {
    const AnyImage wall = noise(type, {width + shift, height, channels});
    write_image(context, folder / left, wall.view().region({0, 0, width, height}));
    write_image(context, folder / right, wall.view().region({shift, 0, width, height}));
  }

  /// The usual call, with more words.
  static Words call(Words more) {
    more.insert(more.begin(), {"stereo", "left.png", "right.png", "-o", "d.pfm"});
    return more;
  }

  void expect_wall(const std::string& name, float disparity) {
    const auto values = values_of<float>(read_image(context, folder / name));
    ASSERT_EQ(std::ssize(values), width * height);
    const auto right =
        std::ranges::count_if(values, [&](float value) { return std::abs(value - disparity) < 1; });
    EXPECT_GT(right, width * height * 85 / 100);
  }
};

TEST_F(StereoCommand, WritesWhatTheLibraryComputes) {
  for (const StereoPreset preset : {StereoPreset::fast, StereoPreset::accurate}) {
    const Outcome outcome =
        run(call({"--max-disparity", "32", "--min-disparity", "2", "--confidence-out", "c.tif", "--preview",
                  "p.png", "--preset", preset == StereoPreset::fast ? "fast" : "accurate"}));
    ASSERT_EQ(outcome.status, 0) << outcome.errors;
    EXPECT_EQ(outcome.errors, "");
    EXPECT_THAT(outcome.output, ::testing::StartsWith("device: cpu\ndisparities: 2 to below 32\nmatched: 9"));
    const StereoResult expected =
        stereo(context, read_image(context, folder / "left.png"), read_image(context, folder / "right.png"),
               {.max_disparity = 32, .min_disparity = 2, .preset = preset});
    expect_wall("d.pfm", shift);
    expect_file_holds(folder / "d.pfm", clone(context, expected.disparity));
    expect_file_holds(folder / "c.tif", clone(context, expected.confidence));
    EXPECT_EQ(read_image_info(folder / "p.png").shape, (Shape{width, height, 3}));
    EXPECT_EQ(names_in_folder(), (Names{"c.tif", "d.pfm", "left.png", "p.png", "right.png"}));
  }
}

TEST_F(StereoCommand, SaysWhenTheRangeWasEstimated) {
  EXPECT_THAT(run(call({})).output, HasSubstr("(estimated"));
  expect_wall("d.pfm", shift);
}

TEST_F(StereoCommand, TakesNegativeDisparitiesDeepGreyImagesAndOddNames) {
  write_pair("l [1],é.pgm", "r [1],é.tif", ElementType::u16, 1);
  const Outcome outcome = run({"stereo", "r [1],é.tif", "l [1],é.pgm", "-o", "[d],é.TIFF", "--min-disparity",
                               "-20", "--max-disparity", "0"});
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
  expect_wall("[d],é.TIFF", -shift);
}

TEST_F(StereoCommand, ThreadsAndDevicesChangeNoByte) {
  ASSERT_EQ(run(call({"--device", "cpu", "--threads", "1"})).status, 0);
  const std::string expected = file_bytes(folder / "d.pfm");
  ASSERT_EQ(run(call({"--device", "auto", "--threads", "3"})).status, 0);
  EXPECT_TRUE(file_bytes(folder / "d.pfm") == expected);
  if (list_gpus().gpus.empty()) GTEST_SKIP() << "no GPU";
  EXPECT_THAT(run(call({"--device", "cuda"})).output, HasSubstr("device: cuda:0"));
  EXPECT_TRUE(file_bytes(folder / "d.pfm") == expected);
}

TEST_F(StereoCommand, ShowsProgressOnATerminalUnlessQuiet) {
  EXPECT_THAT(terminal_text(call({})), HasSubstr("matching on cpu"));
  EXPECT_EQ(terminal_text(call({"--quiet"})), "");
  EXPECT_EQ(run(call({"--quiet"})).output, "");
}

TEST_F(StereoCommand, RefusesWrongCalls) {
  expect_failure({"stereo", "left.png", "-o", "d.pfm"}, 2, {"RIGHT"});
  expect_failure({"stereo", "left.png", "right.png"}, 2, {"--output"});
  expect_failure(call({"--preset", "best"}), 2, {"best", "fast", "accurate"});
  expect_failure(call({"--max-disparity", "6.5"}), 2, {"--max-disparity", "6.5"});
  expect_failure(call({"--max-disparity", "0"}), 2, {"range is empty", "--max-disparity is 0"});
  expect_failure(call({"--min-disparity", "40", "--max-disparity", "16"}), 2, {"empty", "40", "16"});
  expect_failure({"stereo", "left.png", "right.png", "-o", "d.png"}, 2, {"d.png", "use .tif or .pfm"});
  expect_failure(call({"--confidence-out", "c.jpg"}), 2, {"c.jpg", "use .tif or .pfm"});
  expect_failure(call({"--preview", "p.pfm"}), 2, {"p.pfm", "use .png"});
  expect_failure(call({"--confidence-out", "./d.pfm"}), 2, {"same file", "d.pfm"});
}

TEST_F(StereoCommand, NeverOverwritesAnInput) {
  const std::string before = file_bytes(folder / "right.png");
  fs::create_symlink("right.png", folder / "link.pfm");
  expect_failure(call({"--preview", "right.png"}), 2, {"overwrite the input 'right.png'"});
  expect_failure(call({"--confidence-out", "link.pfm"}), 2, {"link.pfm", "overwrite the input 'right.png'"});
  EXPECT_TRUE(file_bytes(folder / "right.png") == before);
}

TEST_F(StereoCommand, ChecksOutputsBeforeInputs) {
  make_file("left.png", "");
  expect_failure(call({"--preview", "missing/p.png"}), 1, {"missing/p.png", "there is no folder"});
}

TEST_F(StereoCommand, NamesABadInput) {
  const std::string sound = file_bytes(folder / "right.png");
  make_file("right.png", sound.substr(0, sound.size() / 2));
  expect_failure(call({}), 1, {"right.png", "cut off"});
  write_image(context, folder / "right.png", noise(ElementType::u8, {150, 96, 3}));
  expect_failure(call({}), 1, {"160x96", "150x96"});
  fs::remove(folder / "right.png");
  expect_failure(call({}), 1, {"right.png", "No such file"});
  write_pair("l.pfm", "r.pfm", ElementType::f32, 1);
  expect_failure({"stereo", "l.pfm", "r.pfm", "-o", "d.pfm"}, 1, {"l.pfm", "f32", "u8 or u16"});
}

TEST_F(StereoCommand, RefusesAJobTooLargeForMemoryFromTheHeaders) {
  // A sparse file: its pixels take no room on the disk, and must not be read.
  const std::string header = "P4\n60000 60000\n";
  fs::resize_file(make_file("huge.pbm", header), header.size() + 60000ULL * 60000 / 8);
  expect_failure(
      {"stereo", "huge.pbm", "huge.pbm", "-o", "d.pfm", "--max-disparity", "512", "--device", "cpu"}, 1,
      {"stereo", "60000x60000", "memory"});
}

TEST_F(StereoCommand, SaysWhenLittleMatched) {
  EXPECT_THAT(run(call({})).output, ::testing::Not(HasSubstr("swapped")));
  const Outcome swapped = run({"stereo", "right.png", "left.png", "-o", "d.pfm"});
  EXPECT_EQ(swapped.status, 0);
  EXPECT_THAT(swapped.output, ::testing::AllOf(HasSubstr("assumed"), HasSubstr("swapped")));
}

TEST_F(StereoCommand, ReadsNumbersAsDecimal) {
  expect_failure(call({"--max-disparity", ""}), 2, {"--max-disparity"});
  expect_failure(call({"--min-disparity", "1.5"}), 2, {"--min-disparity", "1.5"});
  EXPECT_THAT(run(call({"--max-disparity", "064"})).output, HasSubstr("0 to below 64"));
}

TEST_F(StereoCommand, AFullDiskLeavesNoOutput) {
  // The disparity fits; the TIFF, with its longer header, does not.
  expect_failure(call({"--confidence-out", "c.tif"}), 1, {"cannot write 'c.tif'", "too large"},
                 [] { limit_file_size(width * height * 4 + 32); });
}

TEST_F(StereoCommand, AGpuThatCannotBeHadIsAnError) {
  expect_failure(call({"--device", "cuda:99"}), 1, {"cuda:99"});
}

}  // namespace
}  // namespace vergence::test
