#include <climits>

#include "io/binary_file.h"
#include "io/file_error.h"
#include "io/sparse_encodings.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;

// The least that each kind of entry takes.
constexpr std::uint64_t camera_bytes = 48;
constexpr std::uint64_t view_bytes = 73;
constexpr std::uint64_t keypoint_bytes = 24;
constexpr std::uint64_t point_bytes = 51;
constexpr std::uint64_t observation_bytes = 8;
constexpr std::uint64_t frame_bytes = 68;
constexpr std::uint64_t measurement_bytes = 16;

constexpr std::int32_t camera_sensor = 0;
constexpr double unknown_error = -1;
constexpr std::uint64_t empty_list = 0;

std::vector<SparseCamera> read_cameras(const fs::path& path) {
  BinaryReader file(path);
  std::vector<SparseCamera> cameras(file.count("cameras", camera_bytes));
  for (SparseCamera& camera : cameras) {
    camera = {file.next<std::uint32_t>(), file.next<std::int32_t>(), file.next<std::uint64_t>(),
              file.next<std::uint64_t>()};
    if (camera.model < 0 || camera.model >= std::ssize(camera_models)) {
      throw read_error(path, not_a_pinhole(camera.id, fmt::format("number {}", camera.model)));
    }
    camera.parameters.resize(camera_models.at(camera.model).parameters);
    file.read(std::as_writable_bytes(std::span(camera.parameters)));
  }
  file.expect_end();
  return cameras;
}

std::vector<SparseView> read_views(const fs::path& path) {
  BinaryReader file(path);
  std::vector<SparseView> views;
  for (std::uint64_t left = file.count("images", view_bytes); left > 0; --left) {
    SparseView& view = views.emplace_back();
    view.id = file.next<std::uint32_t>();
    view.stored_pose = file.next<std::array<double, 7>>();
    view.camera_id = file.next<std::uint32_t>();
    view.name = file.text_until('\0', PATH_MAX);
    file.skip(file.count("keypoints", keypoint_bytes) * keypoint_bytes);
  }
  file.expect_end();
  return views;
}

SparsePoints read_points(const fs::path& path) {
  BinaryReader file(path);
  SparsePoints points;
  for (std::uint64_t left = file.count("points", point_bytes); left > 0; --left) {
    file.next<std::uint64_t>();  // The id.
    points.positions.push_back(file.next<std::array<double, 3>>());
    file.next<std::array<std::byte, 11>>();  // The colour and the error.
    for (std::uint64_t views = file.count("observations", observation_bytes); views > 0; --views) {
      const auto [image, keypoint] = file.next<std::array<std::uint32_t, 2>>();
      points.tracks.push_back(image);
    }
    points.track_starts.push_back(points.tracks.size());
  }
  file.expect_end();
  return points;
}

std::vector<std::uint64_t> read_frame_images(const fs::path& path) {
  BinaryReader file(path);
  std::vector<std::uint64_t> images;
  for (std::uint64_t left = file.count("frames", frame_bytes); left > 0; --left) {
    file.next<std::array<std::byte, 64>>();  // The frame's id, its rig's and its pose.
    for (auto sensors = file.count<std::uint32_t>("measurements", measurement_bytes); sensors > 0;
         --sensors) {
      const auto [type, sensor] = file.next<std::array<std::int32_t, 2>>();
      const auto id = file.next<std::uint64_t>();
      if (type == camera_sensor) images.push_back(id);
    }
  }
  file.expect_end();
  return images;
}

void write_cameras(std::ostream& stream, std::span<const SparseCamera> cameras) {
  BinaryWriter file(stream);
  file.put(std::uint64_t{cameras.size()});
  for (const SparseCamera& camera : cameras) {
    file.put(camera.id, camera.model, camera.width, camera.height);
    for (const double parameter : camera.parameters) file.put(parameter);
  }
}

void write_views(std::ostream& stream, std::span<const SparseView> views) {
  BinaryWriter file(stream);
  file.put(std::uint64_t{views.size()});
  for (const SparseView& view : views) {
    file.put(view.id, view.stored_pose, view.camera_id);
    for (const char letter : view.name) file.put(letter);
    file.put('\0', empty_list);
  }
}

void write_points(std::ostream& stream, const PointCloud& cloud) {
  BinaryWriter file(stream);
  file.put(cloud.size());
  const double* xyz = cloud.positions.data();
  const std::uint8_t* rgb = cloud.colours.data();
  for (std::int64_t id = 1; id <= cloud.size(); ++id, xyz += 3, rgb += 3) {
    file.put(id, xyz[0], xyz[1], xyz[2], rgb[0], rgb[1], rgb[2], unknown_error, empty_list);
  }
}

}  // namespace

const ModelCodec binary_model_codec{read_cameras,  read_views,  read_points, read_frame_images,
                                    write_cameras, write_views, write_points};

}  // namespace vergence::io
