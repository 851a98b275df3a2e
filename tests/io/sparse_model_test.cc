#include "io/sparse_model.h"

#include <fmt/format.h>

#include "io/file_test.h"
#include "io/handmade_model.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using handmade::packed;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using ::testing::Pointwise;

/// With ids out of order, and names that hold folders and spaces.
handmade::Model random_model(unsigned seed, int views = 4, int points = 6) {
  std::mt19937 random(seed);
  const auto real = [&] { return std::uniform_real_distribution(1.0, 500.0)(random); };
  handmade::Model model;
  for (int view = 0; view < views; ++view) {
    const double angle = real();
    const Pose pose{{std::cos(angle), 0, std::sin(angle), 0, 1, 0, -std::sin(angle), 0, std::cos(angle)},
                    {real(), -real(), 1e4 * real()}};
    model.views.push_back({static_cast<std::uint32_t>((view * 7 + 5) % 11),
                           fmt::format("día {}/a  b.jpg", view),
                           {{real(), real(), real(), real()}, pose},
                           {640 + view, 480}});
  }
  for (int index = 0; index < points; ++index) {
    SparsePoint& point = model.points.emplace_back(Vector3{real(), -real(), 1 / real()});
    for (int view = 1; view < views; ++view) {  // The first view has no keypoints.
      if (random() % 3 > 0) point.observations.push_back({view, real(), real()});
    }
  }
  return model;
}

void expect_views(const io::SparseModel& read, const handmade::Model& written) {
  ASSERT_EQ(read.views.size(), written.views.size());
  for (std::size_t index = 0; index < read.views.size(); ++index) {
    const io::SparseView& view = read.views[index];
    const auto& [id, name, camera, size] = written.views[index];
    EXPECT_EQ(view.id, id);
    EXPECT_EQ(view.name, name);
    EXPECT_EQ(view.size, size);
    using Four = std::array<double, 4>;
    EXPECT_THAT(std::bit_cast<Four>(view.camera.intrinsics),
                Pointwise(DoubleNear(1e-12), std::bit_cast<Four>(camera.intrinsics)));
    EXPECT_THAT(view.camera.pose.rotation, Pointwise(DoubleNear(1e-14), camera.pose.rotation));
    EXPECT_EQ(view.camera.pose.translation, camera.pose.translation);
  }
}

class SparseModelFiles : public FileTest {
 public:
  io::SparseModel read() const { return io::read_sparse_model(folder); }

  void expect_model(const handmade::Model& written) const {
    const io::SparseModel model = read();
    expect_views(model, written);
    ASSERT_EQ(model.points.positions.size(), written.points.size());
    for (std::size_t index = 0; index < written.points.size(); ++index) {
      const auto& [position, observations] = written.points[index];
      EXPECT_THAT(model.points.positions[index], ElementsAre(position.x, position.y, position.z));
      std::vector<std::uint32_t> track;
      track.reserve(observations.size());
      for (const Observation& observation : observations) track.push_back(observation.view);
      EXPECT_THAT(model.points.track(index), ElementsAreArray(track));
    }
  }

  template <class... Parts>
  void expect_refused(const Parts&... parts) const {
    EXPECT_THAT([&] { read(); }, throws<IoError>(parts...));
  }

  void write_one_view(const std::string& camera) const {
    make_file("cameras.txt", camera);
    make_file("images.txt", "1 2 0 0 0 0 0 0 1 a.png");
    make_file("points3D.txt", "");
  }

  std::vector<std::uint32_t> ids() const {
    std::vector<std::uint32_t> ids;
    for (const io::SparseView& view : read().views) ids.push_back(view.id);
    return ids;
  }
};

TEST_F(SparseModelFiles, ReadsBothEncodingsAndPrefersTheBinary) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    fs::remove_all(folder);
    random_model(seed, seed).write_text(folder);
    expect_model(random_model(seed, seed));
    random_model(seed + 100).write_binary(folder);
    expect_model(random_model(seed + 100));
  }
}

TEST_F(SparseModelFiles, MovesTheFirstPixelsCentreToZeroAndNormalisesTheQuaternion) {
  for (const char* camera :
       {"1 SIMPLE_PINHOLE 4 2 9 2 1", "1 SIMPLE_RADIAL 4 2 9 2 1 0", "1 PINHOLE 4 2 +9 9e0 2. 1"}) {
    write_one_view(camera);
    const auto [intrinsics, pose] = read().views.front().camera;
    EXPECT_THAT(intrinsics, ::testing::FieldsAre(9, 9, 1.5, 0.5));
    EXPECT_EQ(pose.rotation, Pose{}.rotation);
  }
}

TEST_F(SparseModelFiles, ReadsTextAsWindowsSavesIt) {
  random_model(1).write_text(folder);
  for (const fs::path& path : io::model_files(folder, io::ModelEncoding::text)) {
    std::string text = "\xef\xbb\xbf";
    for (const char letter : file_bytes(path)) text += letter == '\n' ? " \r\n" : std::string(1, letter);
    handmade::write_file(path, text + "\r\n");
  }
  expect_model(random_model(1));
  make_file("cameras.txt", std::string("\xff\xfe#\0\n\0", 6));
  expect_refused("cameras.txt", "UTF-8");
}

TEST_F(SparseModelFiles, CountsViewsInTheOrderOfTheirFrames) {
  const handmade::Model model = random_model(1);
  model.write_text(folder);
  EXPECT_THAT(ids(), ElementsAre(5, 1, 8, 4));
  make_file("frames.txt",
            "2 1 1 0 0 0 0 0 0 3 CAMERA 1 8 CAMERA 2 5 IMU 1 4\n1 1 1 0 0 0 0 0 0 1 CAMERA 1 1\n");
  EXPECT_THAT(ids(), ElementsAre(8, 5, 1, 4));

  model.write_binary(folder);
  const std::array<double, 7> pose{1};
  const auto frame = [&](std::uint64_t image) {
    return packed(1, 1, pose, 2, 1, 1, std::uint64_t{5}, 0, 1, image);
  };
  make_file("frames.bin", packed(std::uint64_t{4}) + frame(4) + frame(8) + frame(1) + frame(5));
  EXPECT_THAT(ids(), ElementsAre(4, 8, 1, 5));
  const io::SparseModel reordered = read();
  for (const Observation& observation : model.points.front().observations) {
    EXPECT_THAT(reordered.points.track(0), ::testing::Contains(3 - observation.view));
  }
}

TEST_F(SparseModelFiles, NamesABinaryFileThatIsCutOffAnywhereOrTooLong) {
  random_model(1, 2, 2).write_binary(folder);
  for (const fs::path& path : io::model_files(folder, io::ModelEncoding::binary)) {
    const std::string whole = file_bytes(path);
    for (std::size_t size = 0; size <= whole.size(); ++size) {
      handmade::write_file(path, size < whole.size() ? whole.substr(0, size) : whole + "x");
      expect_refused(path.string(), "cut off or damaged");
    }
    handmade::write_file(path, packed(std::uint64_t{1} << 60) + whole.substr(8));
    expect_refused(path.string(), "it claims 1152921504606846976");
    handmade::write_file(path, whole);
  }
}

TEST_F(SparseModelFiles, NamesATextFileThatIsCutOff) {
  random_model(1).write_text(folder);
  for (const fs::path& path : io::model_files(folder, io::ModelEncoding::text)) {
    const std::string whole = file_bytes(path);
    for (const std::size_t size : {whole.find('\n', whole.size() / 2) + 1, whole.size() / 2}) {
      handmade::write_file(path, whole.substr(0, size));
      expect_refused(path.string(), "cut off");
    }
    fs::remove(path);
    expect_refused(path.string(), "No such file");
    handmade::write_file(path, whole);
  }
}

TEST_F(SparseModelFiles, ReadsOrRefusesAnyDamagedByte) {
  std::mt19937 random(1);
  for (const auto encoding : {io::ModelEncoding::text, io::ModelEncoding::binary}) {
    for (int trial = 0; trial < 150; ++trial) {
      const handmade::Model model = random_model(1, 3, 3);
      encoding == io::ModelEncoding::text ? model.write_text(folder) : model.write_binary(folder);
      const fs::path path = io::model_files(folder, encoding).at(trial % 3);
      std::string bytes = file_bytes(path);
      bytes[random() % bytes.size()] = static_cast<char>(random());
      handmade::write_file(path, bytes);
      try {
        read();
      } catch (const IoError& error) {
        EXPECT_THAT(error.what(), ::testing::HasSubstr(folder.string()));
      }
    }
  }
}

TEST_F(SparseModelFiles, NamesACameraThatCannotBeUsed) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"1 SIMPLE_RADIAL 4 2 9 2 1 0.1", "camera 1 is distorted: its model is SIMPLE_RADIAL"},
      {"1 OPENCV_FISHEYE 4 2 9 9 2 1 0 0 0 0", "image_undistorter"},
      {"1 EQUIRECTANGULAR 4 2", "EQUIRECTANGULAR"},
      {"1 PINHOLE 4 2 0 9 2 1", "positive focal length"},
      {"1 PINHOLE 4 2 9 9 nan 1", "finite"},
      {"1 PINHOLE 0 2 9 9 2 1", "camera 1 is 0x2"},
      {"1 PINHOLE 4 2 9,5 9 2 1", "line 1: a parameter is '9,5'"},
      {"1 SIMPLE_PINHOLE 4 2 9 9 2 1", "more parameters"},
      {"2 PINHOLE 4 2 9 9 2 1", "lacks camera 1"}};
  for (const auto& [camera, cause] : cases) {
    write_one_view(camera);
    expect_refused("cameras.txt", cause);
  }
}

TEST_F(SparseModelFiles, RefusesNamesThatLeaveTheWorkspaceOrRepeat) {
  for (const char* name : {"../a.jpg", "a/../../b.jpg", "/tmp/a.jpg", "", "a/", "día 0//a  b.jpg"}) {
    handmade::Model model = random_model(1);
    model.views.back().name = name;
    model.write_binary(folder);
    expect_refused("images.bin", fmt::format("named '{}'", name));
  }
}

TEST_F(SparseModelFiles, DoesNotTakeAnImageForTheKeypointsOfTheOneBefore) {
  write_one_view("1 PINHOLE 4 2 9 9 2 1");
  make_file("images.txt", "1 1 0 0 0 0 0 0 1 a.png\n2 1 0 0 0 0 0 0 1 b.png\n");
  expect_refused("images.txt", "line 2");
}

TEST_F(SparseModelFiles, WritesAFusedModelThatReadsBack) {
  handmade::Model expected = random_model(1);
  expected.write_binary(folder);
  const io::SparseModel model = read();
  PointCloud cloud{{context, {3, 2}}, {}, {context, {3, 2}}, {}, {}};
  std::ranges::copy(std::array{5e6 + 0.001, 2.0, 3.0, -4.0, 5.0, 6.0}, cloud.positions.data());
  std::fill_n(cloud.colours.data(), 6, 200);
  expected.points = {{{5e6 + 0.001, 2, 3}, {}}, {{-4, 5, 6}, {}}};
  for (const auto encoding : {io::ModelEncoding::binary, io::ModelEncoding::text}) {
    for (const std::string& name : names_in_folder()) fs::remove(folder / name);
    const auto paths = io::model_files(folder, encoding);
    OutputFiles outputs({paths.begin(), paths.end()});
    io::write_fused_model(outputs, folder, encoding, model, cloud);
    outputs.commit();
    expect_model(expected);
  }
}

}  // namespace
}  // namespace vergence::test
