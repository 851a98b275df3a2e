#include <atomic>
#include <thread>

#include "../../cli/memory_budget.h"
#include "cli/program_test.h"
#include "io/handmade_files.h"
#include "vergence/clahe.h"
#include "vergence/flip.h"

namespace vergence::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class ImageCommands : public ProgramTest {
 public:
  void SetUp() override {
    ProgramTest::SetUp();
    image = noise(ElementType::u16, {37, 22, 4});
    write_image(context, folder / "a.png", image);
    write_image(context, folder / "b.tif", image);
  }

  /// Returns the error stream.
  std::string succeed(const Words& words) const {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    return outcome.errors;
  }

  void expect_result(Words words, const AnyImage& expected) {
    SCOPED_TRACE(::testing::PrintToString(words));
    words.insert(words.end(), {"a.png", "-o", "out.png"});
    EXPECT_EQ(succeed(words), "");
    expect_file_holds(folder / "out.png", expected);
  }

  AnyImage image;
};

TEST_F(ImageCommands, WriteWhatTheLibraryComputes) {
  expect_result({"flip", "--axis", "horizontal"}, flip(context, image));
  expect_result({"flip", "--axis", "vertical"}, flip(context, image, {FlipAxis::vertical}));
  expect_result({"flip", "--axis", "both"}, flip(context, image, {FlipAxis::both}));
  expect_result({"transpose"}, transpose(context, image));
  for (const int k : {1, 2, 3}) {
    expect_result({"rotate", "--degrees", std::to_string(90 * k)}, rotate90(context, image, {k}));
  }
  expect_result({"clahe"}, clahe(context, image));
  expect_result({"clahe", "--clip-limit", "3.5", "--tiles", "2x3", "--range", "-1000,40000", "--bins", "64"},
                clahe(context, image, {3.5, {2, 3}, ValueRange{-1000, 40000}, 64}));
  expect_result({"clahe", "--range", "auto"}, clahe(context, image, {.range = AutoRange{}}));
}

TEST_F(ImageCommands, AGpuGivesTheSameFilesOrIsAnErrorBeforeAnyWork) {
  Words words = {"flip", "--axis", "both", "a.png", "b.tif", "-o", "out", "--device", "cuda"};
  if (list_gpus().gpus.empty()) return expect_failure(words, 1, {"cuda:0"});
  EXPECT_THAT(run(words).output, HasSubstr("on cuda:0"));
  for (const char* name : {"out/a.png", "out/b.tif"}) {
    expect_file_holds(folder / name, flip(context, image, {FlipAxis::both}));
  }
  expect_result({"clahe", "--device", "cuda"}, clahe(context, image));
}

TEST_F(ImageCommands, WrongCallsNameTheFlag) {
  for (const Words& call : std::vector<Words>{{"clahe", "--tiles", "0x8"},
                                              {"clahe", "--tiles", "8"},
                                              {"clahe", "--clip-limit", "-1"},
                                              {"clahe", "--clip-limit", "nan"},
                                              {"clahe", "--range", "5,5"},
                                              {"clahe", "--range", "5"},
                                              {"clahe", "--bins", "1"},
                                              {"flip", "--axis", "diagonal"},
                                              {"rotate", "--degrees", "45"},
                                              {"transpose", "--quality", "0"}}) {
    expect_failure({call[0], "a.png", "b.tif", "-o", "out", call[1], call[2]}, 2,
                   {call[1] + " is '" + call[2] + "', but "});
  }
  expect_failure({"flip", "a.png", "-o", "c.png"}, 2, {"--axis"});
  expect_failure({"transpose", "a.png", "-o", "c.jpg"}, 2, {"holds u8 values, not u16"});
  expect_failure({"transpose", "a.png", "c.png", "-o", "b.tif"}, 2, {"must be a folder"});
}

TEST_F(ImageCommands, AnImageNameIsNoFolderUnlessItIsMeantAsOne) {
  expect_failure({"clahe", "a.png", "b.tif", "-o", "result.PNG"}, 2, {"'result.PNG'", "must be a folder"});
  EXPECT_FALSE(fs::exists(folder / "result.PNG"));
  for (const char* output : {"result.png/", "result.png", "v1.2"}) {
    succeed({"transpose", "a.png", "b.tif", "-o", output, "--overwrite"});
  }
}

TEST_F(ImageCommands, ClashingNamesAreRefusedBeforeAnyWork) {
  fs::create_directory(folder / "sub");
  fs::copy_file(folder / "a.png", folder / "sub/a.png");
  expect_failure({"transpose", "b.tif", "a.png", "sub/a.png", "-o", "out"}, 2,
                 {"'a.png' and 'sub/a.png' would both be written to 'out/a.png'"});
  expect_failure({"transpose", "a.png", "-o", "a.png", "--overwrite"}, 2, {"overwrite the input"});
  expect_failure({"transpose", "a.png", "b.tif", "-o", ".", "--overwrite"}, 2, {"overwrite the input"});
  fs::create_symlink("a.png", folder / "sub/b.tif");
  expect_failure({"transpose", "a.png", "b.tif", "-o", "sub", "--overwrite"}, 2, {"same file"});
  expect_file_holds(folder / "sub/a.png", image);
}

TEST_F(ImageCommands, FilesInTheOutputFolderNeedOverwrite) {
  succeed({"transpose", "b.tif", "-o", "new/out/"});
  Words words = {"flip", "--axis", "horizontal", "a.png", "b.tif", "-o", "new/out"};
  expect_failure(words, 2, {"new/out/b.tif", "--overwrite"});
  EXPECT_FALSE(fs::exists(folder / "new/out/a.png"));
  expect_file_holds(folder / "new/out/b.tif", transpose(context, image));
  words.emplace_back("--overwrite");
  succeed(words);
  expect_file_holds(folder / "new/out/b.tif", flip(context, image));
}

TEST_F(ImageCommands, BadFilesDoNotStopTheRest) {
  using namespace handmade;
  make_file("cut.png", file_bytes(folder / "a.png").substr(0, 2000));
  make_file("pages.tif", tiff({{width, 2}, {height, 1}}, "\1\2", 3));
  write_image(context, folder / "wide.tif", noise(ElementType::i32, {8, 8}));
  for (const std::string threads : {"1", "3"}) {
    const Outcome outcome = run({"clahe", "cut.png", "a.png", "pages.tif", "missing.png", "wide.tif", "b.tif",
                                 "-o", threads, "--threads", threads, "--quiet"});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.output, "");
    for (const char* phrase :
         {"'cut.png'", "'pages.tif': it has 3 pages", "'missing.png'", "'wide.tif'", "4 of 6 files failed"}) {
      EXPECT_THAT(outcome.errors, HasSubstr(phrase));
    }
    EXPECT_EQ(std::distance(fs::directory_iterator(folder / threads), {}), 2);
    for (const char* name : {"a.png", "b.tif"})
      expect_file_holds(folder / threads / name, clahe(context, image));
  }
}

TEST_F(ImageCommands, AnyFileNameWorks) {
  const Words names = {"a,b.png", "it's \"so\".png", "[1].png", "x[Q=1].png", "żółć 写真.png", "-dash.png"};
  Words words = {"transpose", "-o", "out", "--"};
  for (const std::string& name : names) fs::copy_file(folder / "a.png", folder / words.emplace_back(name));
  succeed(words);
  for (const std::string& name : names) expect_file_holds(folder / "out" / name, transpose(context, image));
  fs::copy_file(folder / "a.png", folder / "[a,b]");
  succeed({"transpose", "[a,b]", "-o", "c.png"});
  expect_file_holds(folder / "c.png", transpose(context, image));
}

TEST_F(ImageCommands, JpegQualityIs95UnlessSet) {
  const AnyImage photo = noise(ElementType::u8, {16, 8, 3});
  write_image(context, folder / "c.ppm", photo);
  succeed({"transpose", "c.ppm", "-o", "95.jpg"});
  succeed({"transpose", "c.ppm", "-o", "40.jpg", "--quality", "40"});
  for (const int quality : {95, 40}) {
    write_image(context, folder / "expected.jpg", transpose(context, photo), {quality});
    EXPECT_EQ(file_bytes(folder / (std::to_string(quality) + ".jpg")), file_bytes(folder / "expected.jpg"));
  }
}

TEST_F(ImageCommands, MetadataFollowsThePixelsAndLossesAreToldOnce) {
  using namespace handmade;
  write_image(context, folder / "a.png", image,
              {.metadata = {.xmp = "<x/>", .resolution = Resolution{4, 8}}});
  succeed({"rotate", "--degrees", "90", "a.png", "-o", "c.png"});
  const Metadata metadata = ImageFile(folder / "c.png").metadata();
  EXPECT_EQ(metadata.xmp, "<x/>");
  EXPECT_EQ(metadata.resolution->x, 8);

  Words words = {"transpose", "-o", "out", "--overwrite"};
  for (const char* name : {"1.tif", "2.tif", "3.tif", "4.tif", "5.tif"}) {
    make_file(words.emplace_back(name), tiff({{width, 2}, {height, 1}, {geo_keys, 1}}, "\1\2"));
  }
  EXPECT_EQ(succeed(words),
            "vergence: '1.tif', '2.tif', '3.tif' and 2 more: dropped the geographic tags (GeoTIFF)\n");
  words.emplace_back("--quiet");
  EXPECT_EQ(succeed(words), "");
}

TEST_F(ImageCommands, ASliverOfTheTypePointsToTheAutomaticRange) {
  Image<std::uint16_t> thermal(context, {16, 16, 2});
  for (std::ptrdiff_t pixel = 0; pixel < 256; ++pixel) {
    thermal.data()[2 * pixel] = static_cast<std::uint16_t>(7000 + pixel);
    thermal.data()[2 * pixel + 1] = 65535;
  }
  write_image(context, folder / "thermal.png", thermal);
  EXPECT_THAT(succeed({"clahe", "thermal.png", "-o", "c.png"}), HasSubstr("try --range auto"));
  EXPECT_EQ(succeed({"clahe", "thermal.png", "-o", "c.png", "--range", "7000,7255"}), "");
}

TEST_F(ImageCommands, ATerminalShowsProgress) {
  Words words = {"transpose", "a.png", "b.tif", "-o", "out", "--overwrite", "--threads", "1"};
  EXPECT_THAT(terminal_text(words), HasSubstr("[2/2] writing b.tif"));
  words.emplace_back("--quiet");
  EXPECT_THAT(terminal_text(words), Not(HasSubstr("b.tif")));
}

TEST(MemoryBudget, ClaimsExceedItOnlyAlone) {
  cli::MemoryBudget budget(100);
  std::atomic<int> held = 0;
  std::vector<std::jthread> threads;
  for (const int bytes : {30, 60, 60, 500}) {
    threads.emplace_back([&, bytes] {
      for (int round = 0; round < 20; ++round) {
        const cli::MemoryBudget::Claim claim(budget, bytes);
        EXPECT_LE(held += bytes, std::max(bytes, 100));
        std::this_thread::sleep_for(std::chrono::microseconds(100));
        held -= bytes;
      }
    });
  }
}

}  // namespace
}  // namespace vergence::test
