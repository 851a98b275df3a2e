// Files of kinds that write_image never makes, sound and damaged.

#include <vips/vips.h>

#include <future>

#include "io/file_test.h"
#include "io/handmade_files.h"

namespace vergence::test {
namespace {

using namespace handmade;
using ::testing::ElementsAre;
using Bytes = std::vector<std::uint8_t>;

class ForeignFiles : public FileTest {
 public:
  Bytes read(const std::string& file, const ReadOptions& options = {}) {
    return values_of<std::uint8_t>(read_image(context, make_file("image", file), options));
  }

  /// The bytes of a file that libvips saves with `options`.
  std::string noise_file(const std::string& name, const std::string& options = "") {
    write_image(context, folder / "noise.png", noise(ElementType::u8, {96, 80, 3}));
    VipsImage* image = vips_image_new_from_file((folder / "noise.png").c_str(), nullptr);
    EXPECT_EQ(vips_image_write_to_file(image, ((folder / name).string() + options).c_str(), nullptr), 0);
    g_object_unref(image);
    return file_bytes(folder / name);
  }
};

TEST_F(ForeignFiles, FewBitsAreScaledToEight) {
  EXPECT_THAT(read(png(3, 1, 1, 0, 0b10100000)), ElementsAre(255, 0, 255));
  EXPECT_THAT(read(png(4, 1, 2, 0, 0b00011011)), ElementsAre(0, 85, 170, 255));
  EXPECT_THAT(read(png(2, 1, 4, 0, 0x1f)), ElementsAre(17, 255));
  EXPECT_THAT(read(tiff({{width, 2}, {height, 1}, {bits, 4}}, "\x1f")), ElementsAre(17, 255));
}

TEST_F(ForeignFiles, PalettesBecomeColours) {
  const std::string palette = png_chunk("PLTE", "\1\2\3\4\5\6");
  EXPECT_THAT(read(png(2, 1, 1, 3, 0x80, palette)), ElementsAre(4, 5, 6, 1, 2, 3));
  EXPECT_THAT(read(png(2, 1, 1, 3, 0x80, palette + png_chunk("tRNS", "\7"))),
              ElementsAre(4, 5, 6, 255, 1, 2, 3, 7));
}

TEST_F(ForeignFiles, MinIsWhiteIsInverted) {
  EXPECT_THAT(read(tiff({{width, 2}, {height, 1}, {photometric, 0}}, "\0\5"s)), ElementsAre(255, 250));
  EXPECT_THAT(read(tiff({{width, 2}, {height, 1}, {photometric, 0}, {bits, 1}}, "\x80")),
              ElementsAre(0, 255));
  const auto deep = make_file("deep", tiff({{width, 1}, {height, 1}, {photometric, 0}, {bits, 16}}, "\5\0"s));
  EXPECT_THAT(values_of<std::uint16_t>(read_image(context, deep)), ElementsAre(65530));
}

TEST_F(ForeignFiles, SignedBytesAreWidened) {
  const auto path = make_file("a", tiff({{width, 2}, {height, 1}, {sample_format, 2}}, "\xff\5"));
  EXPECT_THAT(values_of<std::int16_t>(read_image(context, path)), ElementsAre(-1, 5));
}

TEST_F(ForeignFiles, CmykBecomesRgb) {
  using ::testing::Gt;
  using ::testing::Lt;
  const std::string paper_and_red = "\0\0\0\0\0\xff\xff\0"s;
  EXPECT_THAT(read(tiff({{width, 2}, {height, 1}, {photometric, 5}, {samples, 4}}, paper_and_red)),
              ElementsAre(Gt(240), Gt(240), Gt(240), Gt(200), Lt(70), Lt(70)));
}

TEST_F(ForeignFiles, EveryOrientationIsTurnedUpright) {
  const std::vector<Bytes> upright = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1},
                                      {4, 5, 6, 1, 2, 3}, {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3},
                                      {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  for (std::size_t code = 1; code <= 8; ++code) {
    const std::string file = tiff({{width, 3}, {height, 2}, {orientation, code}}, "\1\2\3\4\5\6");
    EXPECT_EQ(read(file), upright[code - 1]) << code;
    EXPECT_EQ(read(file, {.upright = false}), upright[0]) << code;
    EXPECT_EQ(read_image_info(folder / "image").shape.width, code < 5 ? 3 : 2) << code;
    EXPECT_EQ(read_image_info(folder / "image", {.upright = false}).shape.width, 3) << code;
  }
}

TEST_F(ForeignFiles, JpegOrientationComesFromExif) {
  std::string file = noise_file("a.jpg", "[strip]");
  file.insert(2, "\xff\xe1\0\x22"s + "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0\0\0\0\0"s);
  EXPECT_EQ(read_image(context, make_file("turned.jpg", file)).shape(), (Shape{80, 96, 3}));
}

TEST_F(ForeignFiles, PaddingBetweenJpegSegmentsIsHarmless) {
  const std::string sound = noise_file("a.jpg", "[strip]");
  std::string padded = sound;
  padded.insert(padded.find("\xff\xda"), "\1\2\3");
  ::testing::internal::CaptureStderr();
  EXPECT_TRUE(read(padded) == read(sound));
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  expect_unreadable(make_file("cut.jpg", padded.substr(0, padded.size() / 2)), "cut off");
}

TEST_F(ForeignFiles, ThreadsDoNotConfuseEachOthersFaults) {
  std::string file = noise_file("a.jpg", "[strip]");
  const fs::path cut = make_file("cut.jpg", file.substr(0, file.size() / 2));
  const fs::path padded = make_file("padded.jpg", file.insert(file.find("\xff\xda"), "\1\2\3"));
  auto other = std::async(std::launch::async, [&] {
    Context own;
    for (int round = 0; round < 100; ++round) EXPECT_EQ(read_image(own, padded).width(), 96);
  });
  for (int round = 0; round < 100; ++round) expect_unreadable(cut, "Premature end");
  other.get();
}

TEST_F(ForeignFiles, SeveralPagesAreRefusedWithTheirCount) {
  expect_unreadable(make_file("a.tif", tiff({{width, 2}, {height, 1}}, "\1\2", 3)), "it has 3 pages");
}

TEST_F(ForeignFiles, StacksBehindOneDirectoryAreRefusedWithTheirCount) {
  for (const char* text :
       {"ImageJ=1.11a\nimages=5\nslices=5\n", R"({"shape": [5, 1, 400], "truncated": true})",
        R"({"shape":[5,1,400],"truncated":true})"}) {
    expect_unreadable(make_file("stack", described_tiff(400, std::string(2000, 'p'), text)),
                      "it has 5 pages");
    EXPECT_EQ(read(described_tiff(400, std::string(400, 'p'), text)).size(), 400U) << "a page taken out";
  }
}

TEST_F(ForeignFiles, OverviewsAreNotPages) {
  const std::string pyramid = tiff({{width, 2}, {height, 1}, {subfile_type, 1}}, "\1\2", 3);
  EXPECT_THAT(read(pyramid), ElementsAre(1, 2));
  EXPECT_THAT(ImageFile(folder / "image").metadata().dropped, ElementsAre(::testing::HasSubstr("overviews")));
  std::string two_pages = pyramid;
  two_pages[pyramid.rfind("\xfe\0\4\0"s) + 8] = 0;
  expect_unreadable(make_file("a.tif", two_pages), "it has 2 pages");
}

TEST_F(ForeignFiles, PremultipliedAlphaIsDividedOut) {
  std::map<TiffTag, std::size_t> tags = {
      {width, 1}, {height, 3}, {photometric, 2}, {samples, 4}, {extra_samples, 1}};
  EXPECT_THAT(read(tiff(tags, "\1\2\3\x33\1\2\3\xff\0\0\0\0"s)),
              ElementsAre(5, 10, 15, 51, 1, 2, 3, 255, 0, 0, 0, 0));
  const std::vector<float> stored = {0.1F, 0.2F, 0.3F, 0.5F, 0x1p-10F, 0, 0x1p-9F, 0x1p-9F, 1, 2, 3, 0};
  const std::string strip(reinterpret_cast<const char*>(stored.data()), 4 * stored.size());
  tags.insert({{bits, 32}, {sample_format, 3}});
  EXPECT_THAT(values_of<float>(read_image(context, make_file("a", tiff(tags, strip)))),
              ElementsAre(0.2F, 0.4F, 0.6F, 0.5F, 0.5F, 0, 1, 0x1p-9F, 1, 2, 3, 0));
  tags[sample_format] = 1;
  expect_unreadable(make_file("a", tiff(tags, strip)), "premultiplied");
}

TEST_F(ForeignFiles, SamplesOf64BitsAreRefusedByName) {
  for (const auto& [format, name] : std::map<std::size_t, std::string>{{1, "u64"}, {2, "i64"}, {3, "f64"}}) {
    const std::string file = tiff({{width, 1}, {height, 1}, {bits, 64}, {sample_format, format}}, "12345678");
    expect_unreadable(make_file("a", file), "its samples are " + name);
  }
}

TEST_F(ForeignFiles, CutOffFilesAreRefusedWhereverTheyEnd) {
  std::vector<std::string> files = {noise_file("a.jpg"), noise_file("b.jpg", "[interlace]"),
                                    noise_file("a.png"), noise_file("b.png", "[interlace]"),
                                    noise_file("a.tif"), noise_file("b.tif", "[tile,compression=lzw]")};
  write_image(context, folder / "a.ppm", noise(ElementType::u16, {20, 20, 3}));
  write_image(context, folder / "a.pfm", noise(ElementType::f32, {20, 20}));
  files.push_back(file_bytes(folder / "a.ppm"));
  files.push_back(file_bytes(folder / "a.pfm"));
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::string& file = files[index];
    EXPECT_FALSE(read(file).empty());
    for (std::size_t kept = 1; kept < file.size() * 98 / 100; kept += std::min(kept, file.size() / 40)) {
      SCOPED_TRACE("file " + std::to_string(index) + " cut to " + std::to_string(kept));
      expect_unreadable(make_file("cut", file.substr(0, kept)), "cut off");
    }
  }
}

TEST_F(ForeignFiles, HeadersThatClaimTooMuchAreRefused) {
  expect_unreadable(make_file("a.png", png(8, 2, 1, 0, 0)), "cut off");
  expect_unreadable(make_file("a.png", png(60000, 60000, 8, 0, 0)), "60000x60000");
  expect_unreadable(make_file("a.tif", tiff({{width, 900}, {height, 900}}, "..")), "cut off");
  expect_unreadable(make_file("a.tif", tiff({{width, 20000}, {height, 20000}, {rows_per_strip, 8}}, "..")),
                    "cut off");
  for (const std::string options : {"[strip]", "[strip,interlace]"}) {
    std::string file = noise_file("a.jpg", options);
    const std::size_t size_field = file.find("\x08\0\x50\0\x60"s) + 1;
    expect_unreadable(make_file("tall.jpg", file.replace(size_field, 2, "\1\0"s)), "cut off");
    expect_unreadable(make_file("huge.jpg", file.replace(size_field, 4, "\xea\x60\xea\x60")), "60000x60000");
  }
}

TEST_F(ForeignFiles, WhatIsNoImageIsNamed) {
  expect_unreadable(make_file("a.png", ""), "the file is empty");
  expect_unreadable(folder / "missing.png", "No such file");
  expect_unreadable(folder, "it is a folder");
  // libvips could load this, but must not be asked to.
  expect_unreadable(make_file("b.png", R"(<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"/>)"),
                    "JPEG, PNG, TIFF, PNM or PFM");
}

}  // namespace
}  // namespace vergence::test
