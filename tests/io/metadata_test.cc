// Metadata on its way from one file to another. libvips, with libexif, is the outside reader.

#include <vips/vips.h>

#include "io/file_test.h"
#include "io/handmade_files.h"

namespace vergence::test {
namespace {

using namespace handmade;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::StartsWith;
using Dropped = std::vector<std::string>;

constexpr std::size_t maker_note_offset = 200;
const std::string maker_note = "a maker's secret";
const std::string thumbnail = "the old picture";

std::string short_number(std::uint32_t value) { return big_endian(value).substr(2); }

std::string field(std::uint32_t tag, std::uint32_t type, std::uint32_t count, const std::string& value) {
  return short_number(tag) + short_number(type) + big_endian(count) + value;
}

/// Big-endian EXIF data of a 6x4 picture at 300 by 150 pixels per inch, to be shown turned clockwise.
std::string camera_exif() {
  std::string exif(320, '\0');
  const auto put = [&](std::size_t offset, const std::string& bytes) {
    exif.replace(offset, bytes.size(), bytes);
  };
  put(0, "MM\0*"s + big_endian(8) + short_number(6) + field(271, 2, 4, "Zoo\0"s) +
             field(274, 3, 1, "\0\6\0\0"s) + field(282, 5, 1, big_endian(100)) +
             field(283, 5, 1, big_endian(108)) + field(34665, 4, 1, big_endian(120)) +
             field(34853, 4, 1, big_endian(170)) + big_endian(250));
  put(100, big_endian(300) + big_endian(1) + big_endian(150) + big_endian(1));
  put(120, short_number(3) + field(37500, 7, maker_note.size(), big_endian(maker_note_offset)) +
               field(40962, 4, 1, big_endian(6)) + field(40963, 4, 1, big_endian(4)));
  put(170, short_number(1) + field(1, 2, 2, "S\0\0\0"s));
  put(maker_note_offset, maker_note);
  put(250,
      short_number(2) + field(513, 4, 1, big_endian(290)) + field(514, 4, 1, big_endian(thumbnail.size())));
  put(290, thumbnail);
  return exif;
}

std::string jpeg_segment(char marker, const std::string& content) {
  return "\xff"s + marker + short_number(content.size() + 2) + content;
}

class MetadataTest : public FileTest {
 public:
  /// A 6x4 JPEG file with only these segments before its tables.
  fs::path jpeg_with(const std::string& segments) {
    write_image(context, folder / "in.jpg", noise(ElementType::u8, {6, 4, 3}));
    const std::string file = file_bytes(folder / "in.jpg");
    return make_file("in.jpg", "\xff\xd8" + segments + file.substr(file.find("\xff\xdb")));
  }

  fs::path photograph(const std::string& exif = camera_exif()) {
    return jpeg_with(jpeg_segment('\xe1', "Exif\0\0"s + exif));
  }

  Dropped copy(const fs::path& from, const std::string& to, PixelChange change = PixelChange::values) {
    const ImageFile file(folder / from);
    return write_image(context, folder / to, file.read(context),
                       {.metadata = metadata_after(change, file.metadata())});
  }

  Metadata metadata_of(const fs::path& name) const { return ImageFile(folder / name).metadata(); }

  std::string libvips_field(const std::string& name, const char* field) const {
    VipsImage* image = vips_image_new_from_file((folder / name).c_str(), nullptr);
    char* text = nullptr;
    std::string value = vips_image_get_as_string(image, field, &text) == 0 ? text : "none";
    g_free(text);
    g_object_unref(image);
    return value;
  }

  /// One of libvips' own profiles.
  std::string profile(const char* name) {
    read_image_info(jpeg_with(""));  // Starts libvips.
    VipsBlob* blob = nullptr;
    EXPECT_EQ(vips_profile_load(name, &blob, nullptr), 0);
    std::size_t size = 0;
    const auto* data = static_cast<const char*>(vips_blob_get(blob, &size));
    std::string bytes(data, size);
    vips_area_unref(&blob->area);
    return bytes;
  }
};

TEST_F(MetadataTest, ExifDescribesTheUprightPixelsAfterEveryFormat) {
  EXPECT_THAT(copy(photograph(), "a.png"), ElementsAre("the EXIF thumbnail"));
  EXPECT_THAT(copy("a.png", "a.tif"), ElementsAre("the camera's maker note"));
  EXPECT_THAT(copy("a.tif", "a.jpg"), IsEmpty());
  EXPECT_EQ(read_image_info(folder / "a.jpg").shape, (Shape{4, 6, 3}));
  for (const auto& [name, value] : std::map<std::string, std::string>{{"exif-ifd0-Make", "Zoo "},
                                                                      {"exif-ifd0-Orientation", "1 "},
                                                                      {"exif-ifd0-XResolution", "150/1 "},
                                                                      {"exif-ifd0-YResolution", "300/1 "},
                                                                      {"exif-ifd2-PixelXDimension", "4 "},
                                                                      {"exif-ifd2-PixelYDimension", "6 "},
                                                                      {"exif-ifd3-GPSLatitudeRef", "S "}}) {
    EXPECT_THAT(libvips_field("a.jpg", name.c_str()), StartsWith(value)) << name;
  }
}

TEST_F(MetadataTest, StoredPixelsKeepTheirOrientation) {
  const ImageFile file(photograph(), {.upright = false});
  for (const char* name : {"a.jpg", "a.png", "a.tif"}) {
    write_image(context, folder / name, file.read(context), {.metadata = file.metadata()});
    EXPECT_EQ(read_image_info(folder / name).shape, (Shape{4, 6, 3})) << name;
    EXPECT_EQ(read_image_info(folder / name, {.upright = false}).shape, (Shape{6, 4, 3})) << name;
  }
}

TEST_F(MetadataTest, TheMakerNoteStaysAtItsOffsetAndTheThumbnailGoes) {
  copy(photograph(), "a.jpg", PixelChange::transposed);
  const std::string file = file_bytes(folder / "a.jpg");
  EXPECT_EQ(file.find(maker_note), file.find("MM\0*"s) + maker_note_offset);
  EXPECT_THAT(file, Not(HasSubstr(thumbnail)));
  EXPECT_THAT(libvips_field("a.jpg", "exif-ifd0-XResolution"), StartsWith("300/1 "));
}

TEST_F(MetadataTest, XmpFollowsTheTurn) {
  const std::string xmp = R"(<r tiff:Orientation="6" exif:PixelXDimension='600'><exif:PixelYDimension>4<)"
                          R"(/exif:PixelYDimension><xmp:Thumbnails>old</xmp:Thumbnails></r>)";
  const Metadata metadata =
      metadata_of(jpeg_with(jpeg_segment('\xe1', "Exif\0\0"s + camera_exif()) +
                            jpeg_segment('\xe1', "http://ns.adobe.com/xap/1.0/\0"s + xmp)));
  EXPECT_EQ(metadata.xmp, R"(<r tiff:Orientation="1" exif:PixelXDimension='4'><exif:PixelYDimension>600<)"
                          R"(/exif:PixelYDimension></r>)");
  EXPECT_THAT(metadata.dropped, Contains("the XMP thumbnail"));
}

TEST_F(MetadataTest, AnOrientationInXmpAloneStaysAndIsNotOverruled) {
  const std::string xmp = R"(<r tiff:Orientation="6"/>)";
  const fs::path path = jpeg_with(jpeg_segment('\xe1', "http://ns.adobe.com/xap/1.0/\0"s + xmp));
  for (const char* name : {"a.jpg", "a.tif"}) {
    EXPECT_THAT(copy(path, name), IsEmpty());
    EXPECT_EQ(metadata_of(name).xmp, xmp);
    EXPECT_THAT(metadata_of(name).exif, Not(HasSubstr("\x12\1\3\0"s))) << name;
  }
}

TEST_F(MetadataTest, ExtraBandsKeepTheirLabelsInTiff) {
  const auto short_field = [](char tag, char count, const std::string& value) {
    return tag + "\1\3\0"s + count + "\0\0\0"s + value;
  };
  const auto expect_kept = [&](std::map<TiffTag, std::size_t> tags, char colour, char extras) {
    tags.insert({{width, 1}, {height, 1}, {photometric, colour}});
    EXPECT_THAT(copy(make_file("a", tiff(tags, "\1\2\3\4")), "a.tif", PixelChange::mirrored), IsEmpty());
    expect_file_holds(folder / "a.tif", read_image(context, folder / "a"));
    const std::string kept = metadata_of("a.tif").tiff_channels;
    EXPECT_THAT(kept, HasSubstr(short_field('\x06', 1, {colour})));
    EXPECT_THAT(kept, HasSubstr(short_field('\x52', extras, "")));
    EXPECT_THAT(copy("a.tif", "a.png"), ElementsAre(HasSubstr("band labels")));
  };
  expect_kept({{samples, 4}, {extra_samples, 0}}, 2, 1);
  expect_kept({{samples, 2}, {extra_samples, 0}}, 1, 1);
  expect_kept({{samples, 4}}, 1, 3);
  EXPECT_THAT(write_image(context, folder / "b.tif", noise(ElementType::u8, {1, 1, 3}),
                          {.metadata = metadata_of("a")}),
              ElementsAre(HasSubstr("band labels")));
  make_file("a", tiff({{width, 1}, {height, 1}, {samples, 2}, {extra_samples, 2}}, "\1\2"));
  EXPECT_THAT(copy("a", "a.png"), IsEmpty());
}

TEST_F(MetadataTest, WhiteStaysZeroWhereValuesAreNotInverted) {
  make_file("a", tiff({{width, 1}, {height, 1}, {photometric, 0}, {bits, 32}, {sample_format, 3}}, "1234"));
  EXPECT_THAT(copy("a", "a.tif"), IsEmpty());
  expect_file_holds(folder / "a.tif", read_image(context, folder / "a"));
  EXPECT_THAT(copy("a.tif", "a.pfm"), Contains(HasSubstr("white-is-zero")));
  make_file("a", tiff({{width, 2}, {height, 1}, {photometric, 0}}, "12"));
  EXPECT_THAT(metadata_of("a").tiff_channels, IsEmpty());
}

TEST_F(MetadataTest, ImageJsDisplayRangeLastsWhileValuesDo) {
  make_file("a", described_tiff(2, "..", "ImageJ=1.11a\nmin=3.0\nunit=um\nmax=120.0"));
  EXPECT_THAT(copy("a", "a.tif", PixelChange::mirrored), IsEmpty());
  EXPECT_THAT(copy("a.tif", "b.tif"), ElementsAre("ImageJ's display range"));
  EXPECT_THAT(file_bytes(folder / "b.tif"), HasSubstr("ImageJ=1.11a\nunit=um\0"s));
}

TEST_F(MetadataTest, DataAfterAJpegIsNamedHoweverItEnds) {
  write_image(context, folder / "a.jpg", noise(ElementType::u8, {400, 400, 3}),
              {.metadata = {.jpeg_comments = {"\xff\xd9"}}});
  const std::string file = file_bytes(folder / "a.jpg");
  EXPECT_THAT(metadata_of(make_file("a", file + std::string(99, '\0'))).dropped, IsEmpty());
  for (const std::string& trailer : {file, "short"s}) {
    EXPECT_THAT(metadata_of(make_file("a", file + trailer)).dropped, ElementsAre("the data after the image"));
  }
}

TEST_F(MetadataTest, EachFormatKeepsOrNamesEachPart) {
  const Metadata given{.icc_profile = profile("p3"),
                       .exif = metadata_of(photograph()).exif,
                       .xmp = "<x/>",
                       .iptc = "\x1c\2\5\0\2hi"s,
                       .png_chunks = png_chunk("tEXt", "Title\0Dawn"s),
                       .jpeg_comments = {"noon"},
                       .resolution = Resolution{150 / 25.4, 300 / 25.4}};
  const std::string chunks = "the PNG text and colour chunks";
  for (const auto& [name, lost] : std::map<std::string, Dropped>{
           {"a.jpg", {chunks}},
           {"a.png", {"the IPTC data", "the JPEG comment"}},
           {"a.tif", {"the camera's maker note", chunks, "the JPEG comment"}},
           {"a.ppm",
            {"the geographic tags (GPS)", "the ICC profile", "the EXIF data", "the XMP data", "the IPTC data",
             chunks, "the JPEG comment", "the resolution"}}}) {
    SCOPED_TRACE(name);
    EXPECT_EQ(write_image(context, folder / name, noise(ElementType::u8, {4, 6, 3}), {.metadata = given}),
              lost);
    const Metadata kept = metadata_of(name);
    const auto is_lost = [&](const std::string& what) { return std::ranges::contains(lost, what); };
    EXPECT_NE(kept.icc_profile == given.icc_profile, is_lost("the ICC profile"));
    EXPECT_NE(kept.xmp == given.xmp, is_lost("the XMP data"));
    EXPECT_NE(kept.iptc == given.iptc, is_lost("the IPTC data"));
    EXPECT_NE(kept.png_chunks == given.png_chunks, is_lost(chunks));
    EXPECT_NE(kept.jpeg_comments == given.jpeg_comments, is_lost("the JPEG comment"));
    EXPECT_NE(kept.resolution && std::abs(kept.resolution->x * 25.4 - 150) < 0.1, is_lost("the resolution"));
    EXPECT_THAT(kept.dropped, IsEmpty());
  }
}

TEST_F(MetadataTest, WhatDoesNotFitIsNamed) {
  const AnyImage grey = noise(ElementType::u8, {4, 4});
  for (const char* name : {"a.jpg", "a.png", "a.tif"}) {
    for (const std::string& unfit : {profile("p3"), "not a profile"s}) {
      EXPECT_THAT(write_image(context, folder / name, grey, {.metadata = {.icc_profile = unfit}}),
                  ElementsAre("the ICC profile"));
    }
  }
  EXPECT_THAT(write_image(context, folder / "a.jpg", grey, {.metadata = {.xmp = std::string(70000, 'x')}}),
              ElementsAre("the XMP data"));
}

TEST_F(MetadataTest, ConvertedColoursLoseTheirProfile) {
  make_file("cmyk", tiff({{width, 1}, {height, 1}, {photometric, 5}, {samples, 4}}, "\0\0\0\0"s));
  EXPECT_THAT(copy("cmyk", "a.png"), ElementsAre(HasSubstr("CMYK")));
  EXPECT_THAT(metadata_of("a.png").icc_profile, IsEmpty());
}

TEST_F(MetadataTest, GeoTiffTagsLastWhilePixelsStayInPlace) {
  make_file("map", tiff({{width, 2}, {height, 1}, {geo_keys, 0x41424344}}, "\1\2"));
  EXPECT_THAT(copy("map", "a.tif"), IsEmpty());
  EXPECT_THAT(file_bytes(folder / "a.tif"), HasSubstr("\xaf\x87\4\0\1\0\0\0DCBA"s));
  EXPECT_THAT(copy("a.tif", "b.png"), ElementsAre("the geographic tags (GeoTIFF)"));
  EXPECT_THAT(copy("a.tif", "b.tif", PixelChange::mirrored), ElementsAre("the geographic tags (GeoTIFF)"));
  EXPECT_THAT(metadata_of("b.tif").geotiff, IsEmpty());
}

TEST_F(MetadataTest, UnknownPartsAreNamed) {
  const fs::path jpeg = jpeg_with(jpeg_segment('\xe3', "thermal"));
  EXPECT_THAT(metadata_of(make_file("a", file_bytes(jpeg) + std::string(99, 'v'))).dropped,
              ElementsAre("the JPEG segment APP3", "the data after the image"));
  EXPECT_THAT(metadata_of(make_file("a", png(1, 1, 8, 0, 0, png_chunk("prVt", "?")))).dropped,
              ElementsAre("the PNG chunk prVt"));
  EXPECT_THAT(metadata_of(make_file("a", tiff({{width, 1}, {height, 1}, {TiffTag{65000}, 1}}, ".."))).dropped,
              ElementsAre("the TIFF tag 65000"));
}

TEST_F(MetadataTest, APnmMaximumLastsWhileValuesDo) {
  make_file("a", "P5 1 1 4095 \1\2");
  EXPECT_THAT(copy("a", "b.pgm", PixelChange::mirrored), IsEmpty());
  EXPECT_EQ(file_bytes(folder / "b.pgm"), "P5\n1 1\n4095\n\1\2");
  EXPECT_THAT(copy("a", "b.png", PixelChange::mirrored), ElementsAre("the PNM maximum value of 4095"));
  copy("a", "b.pgm", PixelChange::values);
  EXPECT_EQ(file_bytes(folder / "b.pgm"), "P5\n1 1\n65535\n\1\2");
}

TEST_F(MetadataTest, PngExifAfterThePixelsCounts) {
  std::string file = png(8, 1, 1, 0, 0);
  file.insert(file.find("IEND") - 4, png_chunk("eXIf", camera_exif()));
  EXPECT_EQ(read_image(context, make_file("a", file)).shape(), (Shape{1, 8}));
}

TEST_F(MetadataTest, DamagedExifNeverStopsAFile) {
  const std::string sound = camera_exif();
  EXPECT_THAT(copy(photograph(sound.substr(0, 110)), "a.jpg"), Contains("damaged EXIF tags"));
  EXPECT_THAT(libvips_field("a.jpg", "exif-ifd0-Make"), StartsWith("Zoo "));
  for (std::size_t index = 0; index < maker_note_offset; ++index) {
    for (const char byte : {'\0', '\x08', '\xff'}) {
      const Metadata damaged{.exif = std::string(sound).replace(index, 1, 1, byte)};
      const Metadata turned = metadata_after(PixelChange::transposed, damaged);
      EXPECT_LT(turned.exif.size(), 4 * sound.size()) << index;
      EXPECT_EQ(metadata_after(PixelChange::transposed, turned).dropped, turned.dropped) << index;
    }
  }
}

TEST_F(MetadataTest, FramesAreRefusedOnRequestButPreviewsAreNot) {
  const auto mpo = [&](std::uint32_t second_type) {
    const std::string entry_rest(12, '\0');
    return jpeg_with(jpeg_segment('\xe2', "MPF\0MM\0*"s + big_endian(8) + short_number(1) +
                                              field(45058, 7, 32, big_endian(26)) + big_endian(0) +
                                              big_endian(0x20030000) + entry_rest + big_endian(second_type) +
                                              entry_rest));
  };
  const auto frames = [](std::uint32_t count) {
    return png_chunk("acTL", big_endian(count) + big_endian(0));
  };
  const std::string frame =
      png_chunk("fcTL", big_endian(0) + big_endian(1) + big_endian(1) + std::string(14, '\0'));
  const fs::path animation = make_file("a", png(1, 1, 8, 0, 0, frames(2) + frame));
  const fs::path still_and_frame = make_file("b", png(1, 1, 8, 0, 0, frames(1)));
  const fs::path untyped = make_file("a.MPO", file_bytes(mpo(0)));
  for (const fs::path& path : {animation, still_and_frame, untyped, mpo(0x020002)}) {
    EXPECT_THAT([&] { read_image_info(path, {.refuse_frames = true}); },
                ::testing::ThrowsMessage<IoError>(HasSubstr("it has 2 pages")));
    EXPECT_THAT(metadata_of(path).dropped, Contains("the frames after the first"));
  }
  for (const std::uint32_t preview_or_gain_map : {0x010001, 0}) {
    EXPECT_THAT(ImageFile(mpo(preview_or_gain_map), {.refuse_frames = true}).metadata().dropped,
                ElementsAre(HasSubstr("previews")));
  }
}

}  // namespace
}  // namespace vergence::test
