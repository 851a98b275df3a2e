// The files of COLMAP's dense stage.
#include <cmath>

#include "io/colmap_configs.h"
#include "io/colmap_maps.h"
#include "io/file_test.h"
#include "io/handmade_model.h"
#include "io/ply.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using handmade::packed;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::IsEmpty;
using ::testing::IsNan;

class DenseFiles : public FileTest {
 public:
  template <class T>
  Image<T> image_of(const Shape& shape, const std::vector<T>& values) {
    Image<T> image(context, shape);
    std::ranges::copy(values, image.data());
    return image;
  }

  std::vector<io::SourceRequest> read_requests(const std::string& text) const {
    return io::read_patch_match_config(make_file("patch-match.cfg", text), views);
  }

  std::vector<io::SparseView> views{{.name = "a.jpg"}, {.name = "day 2/b c.jpg"}, {.name = "d.jpg"}};
};

TEST_F(DenseFiles, MapsHavePlanesOnDiskAndInterleavedChannelsInMemory) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    const auto side = [&] { return static_cast<std::int64_t>(1 + random() % 33); };
    // The first spans two of the writer's chunks.
    const Shape shape = trial == 0 ? Shape{513, 512, 1} : Shape{side(), side(), 1 + 2 * (trial % 2)};
    std::vector<float> values(shape.width * shape.height * shape.channels);
    for (float& value : values) value = static_cast<float>(1 + random() % 1000) / 7;
    std::ostringstream written;
    io::write_map(written, image_of(shape, values));
    EXPECT_TRUE(written.str() == handmade::map_bytes(shape, values));
    EXPECT_EQ(std::ssize(written.str()), io::map_file_bytes(shape));

    const fs::path path = make_file("map.bin", written.str());
    const auto map =
        shape.channels == 1 ? io::read_depth_map(context, path) : io::read_normal_map(context, path);
    EXPECT_EQ(map.shape(), shape);
    EXPECT_TRUE(values_of<float>(map) == values);
  }
}

TEST_F(DenseFiles, NoDepthIsZeroOnDiskAndNanInMemory) {
  const auto path = make_file("map.bin", "5&1&1&" + packed(0.0F, -1.0F, NAN, INFINITY, 2.0F));
  const Image<float> depth = io::read_depth_map(context, path);
  EXPECT_THAT(values_of<float>(depth), ElementsAre(IsNan(), IsNan(), IsNan(), IsNan(), 2));
  std::ostringstream written;
  io::write_map(written, depth);
  EXPECT_EQ(written.str(), "5&1&1&" + packed(0.0F, 0.0F, 0.0F, 0.0F, 2.0F));
}

TEST_F(DenseFiles, RefusesAMapThatIsCutOffOrLies) {
  for (const char* bytes :
       {"", "1&1", "1&1&1&123", "1&1&1&12345", "0&1&1&", "-1&-1&1&1234", "1&1&3&123412341234",
        "999999999&999999999&1&1234", "P5 1 1 255 and more", "&&&"}) {
    const fs::path path = make_file("map.bin", bytes);
    EXPECT_THAT([&] { io::read_depth_map(context, path); }, throws<IoError>("map.bin", "cut off or damaged"))
        << bytes;
  }
}

TEST_F(DenseFiles, AGraphListsTheAgreeingViewsOfPixelsWithDepth) {
  std::ostringstream written;
  io::write_consistency_graph(written, image_of<float>({2, 2}, {NAN, 1, 1, 1}),
                              image_of<std::uint32_t>({2, 2}, {1, 0b101, 0b010, 0}), std::array{7, 3, 9});
  EXPECT_EQ(written.str(), "2&2&1&" + packed(1, 0, 2, 7, 9, 0, 1, 1, 3));
}

TEST_F(DenseFiles, ACloudHasFloatOrDoubleCoordinatesAndItsViews) {
  const PointCloud cloud{
      image_of<double>({3, 2}, {5e6 + 0.125, 2, 3, 4, 5, 6}), image_of<float>({3, 2}, {0, 0, 1, -1, 0, 0}),
      image_of<std::uint8_t>({3, 2}, {1, 2, 3, 253, 254, 255}), image_of<std::int32_t>({1, 2}, {1, 3}),
      image_of<std::int32_t>({1, 4}, {4, 0, 70000, 2})};
  for (const bool doubles : {false, true}) {
    std::ostringstream ply;
    std::ostringstream visibility;
    io::write_ply(ply, cloud, doubles);
    io::write_visibility(visibility, cloud);
    make_file("cloud.ply.vis", visibility.str());
    const handmade::Cloud read = handmade::read_cloud(make_file("cloud.ply", ply.str()));
    EXPECT_THAT(read.positions, ElementsAre(doubles ? 5e6 + 0.125 : 5e6, 2, 3, 4, 5, 6));
    EXPECT_EQ(read.normals, values_of<float>(cloud.normals));
    EXPECT_EQ(read.colours, values_of<std::uint8_t>(cloud.colours));
    EXPECT_THAT(read.views, ElementsAre(ElementsAre(4), ElementsAre(0, 70000, 2)));
  }
}

TEST_F(DenseFiles, ReadsEachWayToNameSources) {
  using enum io::SourceRequest::Choice;
  const auto requests = read_requests(
      "\xef\xbb\xbf"
      "d.jpg\r\n a.jpg ;day 2/b c.jpg,\r\n\r\n# A comment.\r\na.jpg\r\n__auto__, 7\r\nday 2/b "
      "c.jpg\r\n__all__");
  EXPECT_THAT(requests, ElementsAre(FieldsAre(0, automatic, 7, IsEmpty()), FieldsAre(1, all, 20, IsEmpty()),
                                    FieldsAre(2, named, 20, ElementsAre(0, 1))));
  EXPECT_THAT(io::read_fusion_config(make_file("fusion.cfg", "d.jpg\r\n\nday 2/b c.jpg\nd.jpg"), views),
              ElementsAre(1, 2));
}

TEST_F(DenseFiles, NamesTheLineOfAFaultInAConfiguration) {
  const auto expect_refused = [&](const std::string& text, const std::string& cause) {
    EXPECT_THAT([&] { read_requests(text); }, throws<IoError>("patch-match.cfg", cause));
  };
  expect_refused("a.jpg\nd.jpg, e.jpg\n", "line 2: the sparse model has no image 'e.jpg'");
  expect_refused("a.jpg\n__auto__, many\n", "line 2: '__auto__, many'");
  expect_refused("a.jpg\n__auto__\n", "'__auto__, 20'");
  expect_refused("a.jpg\n", "cut off");
  expect_refused("", "no image");
}

TEST_F(DenseFiles, ReadsABoxOfExactlySixNumbers) {
  EXPECT_THAT(io::read_box(make_file("box.txt", "-1 -2 -3\r\n1\t2\n3e0")),
              FieldsAre(ElementsAre(-1, -2, -3), ElementsAre(1, 2, 3)));
  for (const char* text : {"1 2 3 4 5", "1 2 3 4 5 6 7"}) {
    EXPECT_THAT([&] { io::read_box(make_file("box.txt", text)); }, throws<IoError>("box.txt", "six numbers"));
  }
}

}  // namespace
}  // namespace vergence::test
