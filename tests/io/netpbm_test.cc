#include "io/file_test.h"

namespace vergence::test {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

class Netpbm : public FileTest {
 public:
  template <class T>
  std::vector<T> read(const std::string& bytes) {
    const AnyImage image = read_image(context, make_file("image", bytes));
    EXPECT_EQ(image.type(), element_type_of<T>());
    return values_of<T>(image);
  }
};

TEST_F(Netpbm, PfmRowsRunUpwardsInEitherByteOrder) {
  EXPECT_THAT(read<float>("Pf\n1 2\n-1.0\n\0\0\x80\x3f\0\0\0\x40"s), ElementsAre(2, 1));
  EXPECT_THAT(read<float>("Pf\n1 2\n1.0\n\x3f\x80\0\0\x40\0\0\0"s), ElementsAre(2, 1));
  EXPECT_THAT(read<float>("PF\n1 1\n+1\n\x3f\x80\0\0\x40\0\0\0\x40\x40\0\0"s), ElementsAre(1, 2, 3));
}

TEST_F(Netpbm, OnlyTheSignOfThePfmScaleCounts) {
  EXPECT_THAT(read<float>("Pf\n1 1\n-0.003922\n\0\0\x80\x3f"s), ElementsAre(1));
}

TEST_F(Netpbm, WrittenBytesFollowTheSpecifications) {
  const std::vector<float> floats = {2, 1};
  write_image(context, folder / "a.pfm", view_of(floats.data(), {1, 2}));
  EXPECT_EQ(file_bytes(folder / "a.pfm"), "Pf\n1 2\n-1.0\n\0\0\x80\x3f\0\0\0\x40"s);
  const std::vector<std::uint16_t> words = {0x0102, 0x0304};
  write_image(context, folder / "a.pgm", view_of(words.data(), {1, 2}));
  EXPECT_EQ(file_bytes(folder / "a.pgm"), "P5\n1 2\n65535\n\1\2\3\4");
}

TEST_F(Netpbm, HeadersMayBeLaidOutInManyWays) {
  for (const std::string header :
       {"P5 2 1 255 ", "P5\r\n2 1\r\n255\r\n", "P5\r2 1\r255\r", "P5\n#a\n#b\n2\t1#c\n\n255\n",
        "P5 \n2 1 \n255 \n", "P5\n2 1\n255 # white\n"}) {
    // Pixels that look like white space or a comment are pixels all the same.
    EXPECT_THAT(read<std::uint8_t>(header + "\n "), ElementsAre('\n', ' ')) << header;
    EXPECT_THAT(read<std::uint8_t>(header + "#\n"), ElementsAre('#', '\n')) << header;
  }
  EXPECT_THAT(read<std::uint8_t>("P5\n2 1\n255\n\n\2\n"), ElementsAre('\n', 2));
}

TEST_F(Netpbm, PlainFilesAreRead) {
  EXPECT_THAT(read<std::uint8_t>("P2\r\n2 2\r\n255\r\n0 1 # top\r\n 2  255"), ElementsAre(0, 1, 2, 255));
  EXPECT_THAT(read<std::uint16_t>("P3\n1 1\n4095\n1 256 4095\n\n"), ElementsAre(1, 256, 4095));
}

TEST_F(Netpbm, SetBitsAreBlack) {
  const auto expected = ElementsAre(255, 0, 255, 0, 0, 255);
  EXPECT_THAT(read<std::uint8_t>("P1\n3 2\n010\n1 1 0\n"), expected);
  EXPECT_THAT(read<std::uint8_t>("P4\n3 2\n\x40\xc0"), expected);
}

TEST_F(Netpbm, FaultsAreNamed) {
  const auto expect_fault = [&](const std::string& bytes, const std::string& cause) {
    expect_unreadable(make_file("bad", bytes), cause);
  };
  expect_fault("P2\n2 2\n255\n10 20 30", "cut off where a pixel value should be");
  expect_fault("P2\n2 1\n255\n1 x", "'x' as a pixel value");
  expect_fault("P2\n2 1\n100\n1 101", "'101' as a pixel value, which must be a whole number from 0 to 100");
  expect_fault("P5\n0 1\n255\n", "'0' as a width");
  expect_fault("P5\n1 -1\n255\n", "'-1' as a height");
  expect_fault("P5\n99999999999999999999 1\n255\n", "as a width");
  expect_fault("P5\n1 1\n65536\n..", "'65536' as a maximum value");
  expect_fault("P5\n1 1\n255\n.P5\n1 1\n255\n.P1 2 1 01\n", "it has 3 pages");
  expect_fault("P5\n1 1\n255\n.P5\n1 1\n255\n", "11 bytes follow the 1x1 pixels");
  expect_fault("Pfx\n1 1\n-1\n....", "starts with 'Pfx'");
  for (const std::string scale : {"0", "nan", "-1,0"}) {
    expect_fault("Pf\n1 1\n" + scale + "\n....", "'" + scale + "' as the scale");
  }
  expect_fault("PF\n2147483647 2147483647\n-1\n....", "2147483647x2147483647x3 pixels of f32, but only 4");
  expect_fault("P2\n100000 100000\n255\n1 2 3", "cut off");
}

}  // namespace
}  // namespace vergence::test
