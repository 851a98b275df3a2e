#include "io/handmade_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <Eigen/Geometry>
#include <fstream>
#include <stdexcept>

namespace vergence::test::handmade {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t camera_id_offset = 100;

std::array<double, 7> stored_pose(const Pose& pose) {
  const Eigen::Quaterniond turn(Eigen::Matrix<double, 3, 3, Eigen::RowMajor>::Map(pose.rotation.data()));
  const auto [x, y, z] = pose.translation;
  return {turn.w(), turn.x(), turn.y(), turn.z(), x, y, z};
}

std::vector<double> parameters(const View& view, double distortion) {
  const auto [fx, fy, cx, cy] = view.camera.intrinsics;
  if (distortion == 0) return {fx, fy, cx + 0.5, cy + 0.5};
  return {fx, fy, cx + 0.5, cy + 0.5, distortion, 0, 0, 0};
}

struct Keypoint {
  double x;
  double y;
  std::uint64_t point;
};

/// What ties the images file to the points file.
struct Links {
  explicit Links(const Model& model) : keypoints(model.views.size()) {
    for (const SparsePoint& point : model.points) {
      auto& track = tracks.emplace_back();
      for (const auto& [view, x, y] : point.observations) {
        track.insert(track.end(), {model.views[view].id, static_cast<std::uint32_t>(keypoints[view].size())});
        keypoints[view].push_back({x + 0.5, y + 0.5, tracks.size()});
      }
    }
  }

  std::vector<std::vector<Keypoint>> keypoints;
  /// An image's id and a keypoint's index, in turn.
  std::vector<std::vector<std::uint32_t>> tracks;
};

template <class T>
T next(std::istream& file) {
  T value{};
  if (!file.read(reinterpret_cast<char*>(&value), sizeof(value)))
    throw std::runtime_error("a file is cut off");
  return value;
}

void expect_end(std::istream& file) {
  if (file.peek() != EOF) throw std::runtime_error("a file is too long");
}

}  // namespace

void write_file(const fs::path& path, const std::string& bytes) {
  fs::create_directories(path.parent_path());
  fs::remove(path);  // Some file systems flush a file that is truncated, which is slow.
  std::ofstream(path, std::ios::binary) << bytes;
}

void Model::write_binary(const fs::path& folder) const {
  const Links links(*this);
  std::string cameras = packed(views.size());
  std::string images = cameras;
  for (std::size_t index = 0; index < views.size(); ++index) {
    const View& view = views[index];
    cameras += packed(view.id + camera_id_offset, distortion == 0 ? 1 : 4, view.size.width, view.size.height);
    for (const double value : parameters(view, distortion)) cameras += packed(value);
    images += packed(view.id, stored_pose(view.camera.pose), view.id + camera_id_offset) + view.name +
              packed('\0', links.keypoints[index].size());
    for (const Keypoint& keypoint : links.keypoints[index]) images += packed(keypoint);
  }
  std::string cloud = packed(points.size());
  for (std::size_t index = 0; index < points.size(); ++index) {
    cloud += packed(index + 1, points[index].position, 'r', 'g', 'b', 0.5, links.tracks[index].size() / 2);
    for (const std::uint32_t value : links.tracks[index]) cloud += packed(value);
  }
  write_file(folder / "cameras.bin", cameras);
  write_file(folder / "images.bin", images);
  write_file(folder / "points3D.bin", cloud);
}

void Model::write_text(const fs::path& folder) const {
  const Links links(*this);
  std::string cameras = fmt::format("# Number of cameras: {}\n", views.size());
  std::string images = fmt::format("# Number of images: {}, mean observations per image: 1\n", views.size());
  for (std::size_t index = 0; index < views.size(); ++index) {
    const View& view = views[index];
    cameras +=
        fmt::format("{} {} {} {} {}\n", view.id + camera_id_offset, distortion == 0 ? "PINHOLE" : "OPENCV",
                    view.size.width, view.size.height, fmt::join(parameters(view, distortion), " "));
    images += fmt::format("{} {} {} {}\n", view.id, fmt::join(stored_pose(view.camera.pose), " "),
                          view.id + camera_id_offset, view.name);
    for (const auto& [x, y, point] : links.keypoints[index]) images += fmt::format("{} {} {} ", x, y, point);
    images += '\n';
  }
  std::string cloud = fmt::format("# Number of points: {}, mean track length: 1\n", points.size());
  for (std::size_t index = 0; index < points.size(); ++index) {
    const auto [x, y, z] = points[index].position;
    cloud +=
        fmt::format("{} {} {} {} 1 2 3 0.5 {}\n", index + 1, x, y, z, fmt::join(links.tracks[index], " "));
  }
  write_file(folder / "cameras.txt", cameras);
  write_file(folder / "images.txt", images);
  write_file(folder / "points3D.txt", cloud);
}

std::string map_bytes(const Shape& shape, std::span<const float> values) {
  std::string bytes = fmt::format("{}&{}&{}&", shape.width, shape.height, shape.channels);
  for (std::int64_t channel = 0; channel < shape.channels; ++channel) {
    for (std::size_t index = channel; index < values.size(); index += shape.channels)
      bytes += packed(values[index]);
  }
  return bytes;
}

Map read_map(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  Map map;
  char separator = 0;
  file >> map.shape.width >> separator >> map.shape.height >> separator >> map.shape.channels >> separator;
  if (!file) throw std::runtime_error("no map at " + path.string());
  map.values.resize(map.shape.width * map.shape.height * map.shape.channels);
  for (float& value : map.values) value = next<float>(file);
  expect_end(file);
  return map;
}

Cloud read_cloud(const fs::path& path) {
  std::ifstream visibility(path.string() + ".vis", std::ios::binary);
  Cloud cloud;
  cloud.views.resize(next<std::uint64_t>(visibility));
  for (std::vector<std::uint32_t>& views : cloud.views) {
    views.resize(next<std::uint32_t>(visibility));
    for (std::uint32_t& view : views) view = next<std::uint32_t>(visibility);
  }
  expect_end(visibility);

  std::ifstream ply(path, std::ios::binary);
  std::string header;
  for (std::string line; std::getline(ply, line) && line != "end_header";) header += line + ';';
  cloud.has_doubles = header.contains("double");
  const std::string expected = fmt::format(
      "ply;format binary_little_endian 1.0;element vertex {0};property {1} x;property {1} y;property {1} z;"
      "property float nx;property float ny;property float nz;property uchar red;property uchar "
      "green;property uchar blue;",
      cloud.views.size(), cloud.has_doubles ? "double" : "float");
  if (header != expected) throw std::runtime_error("the header is " + header);
  for (std::size_t point = 0; point < cloud.views.size(); ++point) {
    for (int axis = 0; axis < 3; ++axis)
      cloud.positions.push_back(cloud.has_doubles ? next<double>(ply) : next<float>(ply));
    cloud.normals.append_range(next<std::array<float, 3>>(ply));
    cloud.colours.append_range(next<std::array<std::uint8_t, 3>>(ply));
  }
  expect_end(ply);
  return cloud;
}

}  // namespace vergence::test::handmade
