#include <fmt/format.h>

#include <future>

#include "io/file_test.h"
#include "support/device_test.h"

namespace vergence::test {
namespace {

using enum ElementType;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using RoundTrip = FileTest;

struct Lossless {
  std::string extension;
  std::vector<ElementType> types;
  std::vector<int> channels;
};

std::vector<Lossless> lossless_formats() {
  return {{".png", {u8, u16}, {1, 2, 3, 4}}, {".tif", {u8, u16, i16, i32, u32, f32}, {1, 2, 3, 4}},
          {".pgm", {u8, u16}, {1}},          {".ppm", {u8, u16}, {3}},
          {".pnm", {u8, u16}, {1, 3}},       {".pfm", {f32}, {1, 3}}};
}

TEST_F(RoundTrip, EachFormatKeepsEveryBitOrRefuses) {
  std::mt19937 random(7);
  std::uniform_int_distribution<std::int64_t> side(2, 150);
  for (const Lossless& format : lossless_formats()) {
    const fs::path path = folder / ("image" + format.extension);
    for (const ElementType type : {u8, u16, i16, i32, u32, i64, f32, f64}) {
      for (int channels = 1; channels <= 5; ++channels) {
        SCOPED_TRACE(fmt::format("{} {} x{}", format.extension, to_string(type), channels));
        if (!std::ranges::contains(format.types, type) || !std::ranges::contains(format.channels, channels)) {
          EXPECT_THROW(check_image_format(path, {type, {4, 4, channels}}), InvalidArgument);
          EXPECT_THROW(write_image(context, path, noise(type, {4, 4, channels})), InvalidArgument);
          EXPECT_EQ(names_in_folder(), Names{});
          continue;
        }
        // Reusing one name also shows that a replaced file never gives its old pixels.
        for (const Shape& shape :
             {Shape{1, 1, channels}, Shape{1, side(random), channels}, Shape{side(random), 1, channels},
              Shape{side(random), side(random), channels}}) {
          const AnyImage image = noise(type, shape, static_cast<unsigned>(random()));
          write_image(context, path, image);
          expect_file_holds(path, image);
          EXPECT_EQ(read_image_info(path).shape, shape);
          EXPECT_EQ(read_image_info(path).type, type);
        }
        fs::remove(path);
      }
    }
  }
}

TEST_F(RoundTrip, JpegIsCloseAndQualitySetsItsSize) {
  for (const int channels : {1, 3}) {
    Image<std::uint8_t> ramp(context, {61, 47, channels});
    for (int y = 0; y < 47; ++y) {
      for (int i = 0; i < 61 * channels; ++i) {
        ramp.row(y)[i] = static_cast<std::uint8_t>(y + i / channels + 60 * (i % channels));
      }
    }
    write_image(context, folder / "fine.jpg", ramp);
    write_image(context, folder / "coarse.JPEG", ramp, {.quality = 10});
    const auto read = values_of<std::uint8_t>(read_image(context, folder / "fine.jpg"));
    const auto written = values_of<std::uint8_t>(ramp);
    ASSERT_EQ(read.size(), written.size());
    for (std::size_t i = 0; i < read.size(); ++i) ASSERT_NEAR(read[i], written[i], 4) << i;
    EXPECT_LT(fs::file_size(folder / "coarse.JPEG"), fs::file_size(folder / "fine.jpg"));
  }
}

TEST_F(RoundTrip, AnyLayoutIsWritten) {
  const AnyImage image = noise(u16, {40, 30, 3});
  ImageView mirrored = image;
  mirrored.data += 39 * mirrored.strides.column;
  mirrored.strides.column *= -1;
  ImageView planar = image;
  planar.strides = {.row = 80, .column = 2, .channel = 2400};
  for (const ImageView& view : {image.view().region({3, 5, 17, 9}), mirrored, planar}) {
    for (const char* name : {"a.png", "a.ppm"}) {
      write_image(context, folder / name, view);
      expect_file_holds(folder / name, clone(context, view));
    }
  }
}

TEST_F(RoundTrip, NamesAreNeverOptions) {
  const AnyImage image = noise(u8, {9, 7});
  for (const std::string stem : {"a[1]", "a,b 'c' \"d\"", "größe-図", "%s{}", "a.png[Q=1]"}) {
    for (const char* extension : {".png", ".tif", ".pgm"}) {
      write_image(context, folder / (stem + extension), image);
      expect_file_holds(folder / (stem + extension), image);
      fs::rename(folder / (stem + extension), folder / "a.jpg[shrink=2]");
      expect_file_holds(folder / "a.jpg[shrink=2]", image);
    }
  }
}

TEST_F(RoundTrip, TheSameImageGivesTheSameBytes) {
  const AnyImage image = noise(u8, {33, 200, 3});
  for (const std::string extension : {".png", ".jpg", ".tif", ".ppm"}) {
    write_image(context, folder / ("a" + extension), image);
    write_image(context, folder / ("b" + extension), image);
    EXPECT_TRUE(file_bytes(folder / ("a" + extension)) == file_bytes(folder / ("b" + extension)));
  }
}

TEST_F(RoundTrip, ThreadsDoNotInterfere) {
  const auto repeat = [&](const AnyImage& image, const std::string& name) {
    Context own;
    for (int round = 0; round < 10; ++round) {
      write_image(own, folder / name, image);
      EXPECT_TRUE(values_of<std::uint8_t>(read_image(own, folder / name)) == values_of<std::uint8_t>(image));
    }
  };
  auto other = std::async(std::launch::async, repeat, noise(u8, {90, 70, 3}, 1), "a.png");
  repeat(noise(u16, {50, 120}, 2), "b.png");
  other.get();
}

TEST_F(RoundTrip, AForkedChildReadsAndRefusesWritesThatWouldHang) {
  const AnyImage image = noise(u8, {300, 400, 3});
  for (const char* name : {"a.png", "a.jpg", "a.tif"}) {
    write_image(context, folder / name, image);
    const auto in_parent = values_of<std::uint8_t>(read_image(context, folder / name));
    const auto in_child = [&] {
      if (values_of<std::uint8_t>(read_image(context, folder / name)) != in_parent) return 1;
      write_image(context, folder / "child.ppm", image);
      try {
        write_image(context, folder / name, image);
      } catch (const IoError& error) {
        return std::string_view(error.what()).contains("forked child") ? 0 : 2;
      }
      return 3;
    };
    EXPECT_EQ(status_in_child(in_child), 0) << name;
  }
  expect_file_holds(folder / "child.ppm", image);
}

TEST_F(RoundTrip, RefusalsSayWhatWouldWork) {
  const auto expect_refusal = [](const char* name, const ImageInfo& image, const char* message) {
    EXPECT_THAT([&] { check_image_format(name, image); },
                ThrowsMessage<InvalidArgument>(AllOf(HasSubstr(name), HasSubstr(message))));
  };
  expect_refusal("a.png", {f32, {4, 4}}, "holds u8 or u16 values, not f32; use .tif or .pfm");
  expect_refusal("a.jpg", {u16, {4, 4}}, "holds u8 values, not u16; use .png, .tif, .pgm or .pnm");
  expect_refusal("a.jpg", {u8, {4, 4, 4}}, "holds 1 or 3 channels, not 4; use .png or .tif");
  expect_refusal("a.jpg", {u8, {70000, 4}}, "up to 65500 pixels, not 70000x4");
  expect_refusal("a.tif", {i64, {4, 4}}, "no format holds");
  expect_refusal("a.webp", {i32, {4, 4}}, "'.webp' is not a supported format; use .tif");
  expect_refusal("name", {i32, {4, 4}}, "no extension");
  expect_refusal("a.png", {u8, {4, 4, 1, 2}}, "not 2 of 4x4");
  expect_refusal("a.png", {u8, {0, 4}}, "at least 1x1");
  EXPECT_THAT([&] { write_image(context, folder / "a.jpg", noise(u8, {4, 4}), {.quality = 101}); },
              ThrowsMessage<InvalidArgument>(HasSubstr("quality is 101, but must be from 1 to 100")));
}

using GpuRoundTrip = GpuTest;

TEST_F(GpuRoundTrip, WritesFromTheDeviceAndReadsToTheHost) {
  const std::vector<float> values = {1, 2, 3, 4, 5, 6};
  const fs::path path = fs::temp_directory_path() / fmt::format("vergence-test-{}.pfm", getpid());
  write_image(context(), path, clone(context(), view_of(values.data(), {3, 2}), {.pitched = true}));
  const AnyImage image = read_image(context(), path);
  fs::remove(path);
  ASSERT_EQ(image.device(), Device::cpu());
  EXPECT_EQ(values_of<float>(image), values);
}

TEST_F(RoundTrip, StoppingLeavesNoFile) {
  Context stopping({.should_stop = [] { return true; }});
  const AnyImage image = noise(u8, {700, 900, 3});
  for (const char* name : {"a.png", "a.jpg", "a.tif", "a.ppm"}) {
    EXPECT_THROW(write_image(stopping, folder / name, image), Interrupted) << name;
    EXPECT_EQ(names_in_folder(), Names{});
  }
  for (const char* name : {"a.png", "a.jpg", "a.tif", "a.ppm"}) {
    write_image(context, folder / name, image);
    EXPECT_THROW(read_image(stopping, folder / name), Interrupted) << name;
  }
}

}  // namespace
}  // namespace vergence::test
