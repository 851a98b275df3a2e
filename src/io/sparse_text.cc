#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <ostream>

#include "io/file_error.h"
#include "io/sparse_encodings.h"
#include "io/text_file.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;

/// A text file can be cut off between two lines, which only the count in its heading shows.
void check_count(const fs::path& path, std::string_view heading, std::string_view things, std::size_t found) {
  const std::string label = fmt::format("# Number of {}: ", things);
  const std::size_t place = heading.find(label);
  if (place == std::string_view::npos) return;
  heading.remove_prefix(place + label.size());
  std::size_t claimed = 0;
  std::from_chars(heading.data(), heading.data() + heading.size(), claimed);
  if (found >= claimed) return;
  throw read_error(path,
                   fmt::format("the file is cut off: it has {} {}, but its heading says {}; if the others "
                               "were removed on purpose, remove that line too",
                               found, things, claimed));
}

std::vector<SparseCamera> read_cameras(const fs::path& path) {
  TextReader file(path);
  std::vector<SparseCamera> cameras;
  while (file.next_entry()) {
    SparseCamera& camera = cameras.emplace_back();
    camera.id = file.number<std::uint32_t>("the camera's id");
    const std::string_view name = file.word("the camera's model");
    const auto* model = std::ranges::find(camera_models, name, &CameraModel::name);
    if (model == camera_models.end()) throw file.error(not_a_pinhole(camera.id, name));
    camera.model = static_cast<std::int32_t>(model - camera_models.begin());
    camera.width = file.number<std::uint64_t>("the width");
    camera.height = file.number<std::uint64_t>("the height");
    camera.parameters.resize(model->parameters);
    for (double& parameter : camera.parameters) parameter = file.number<double>("a parameter");
    if (!file.rest().empty()) {
      throw file.error(fmt::format("there are more parameters than the {} of {}", model->parameters, name));
    }
  }
  return cameras;
}

std::vector<SparseView> read_views(const fs::path& path) {
  TextReader file(path);
  std::vector<SparseView> views;
  while (file.next_entry()) {
    SparseView& view = views.emplace_back();
    view.id = file.number<std::uint32_t>("the image's id");
    for (double& value : view.stored_pose) value = file.number<double>("a value of the pose");
    view.camera_id = file.number<std::uint32_t>("the camera's id");
    view.name = file.rest();
    file.word("the image's name");

    file.next_line();
    while (!file.rest().empty()) {
      file.word("a keypoint's x");
      file.word("a keypoint's y");
      file.number<std::int64_t>("a keypoint's point id (each image has a second line, even if it is empty)");
    }
  }
  check_count(path, file.heading(), "images", views.size());
  return views;
}

SparsePoints read_points(const fs::path& path) {
  TextReader file(path);
  SparsePoints points;
  while (file.next_entry()) {
    file.number<std::uint64_t>("the point's id");
    for (double& value : points.positions.emplace_back()) value = file.number<double>("a coordinate");
    for (const char* unused : {"red", "green", "blue", "the error"}) file.word(unused);
    while (!file.rest().empty()) {
      points.tracks.push_back(file.number<std::uint32_t>("an image's id"));
      file.word("a keypoint's index");
    }
    points.track_starts.push_back(points.tracks.size());
  }
  check_count(path, file.heading(), "points", points.positions.size());
  return points;
}

std::vector<std::uint64_t> read_frame_images(const fs::path& path) {
  constexpr int ids_and_pose = 9;
  TextReader file(path);
  std::vector<std::uint64_t> images;
  std::size_t frames = 0;
  for (; file.next_entry(); ++frames) {
    for (int word = 0; word < ids_and_pose; ++word) file.number<double>("an id or a value of the pose");
    for (auto sensors = file.number<std::uint32_t>("the number of measurements"); sensors > 0; --sensors) {
      const bool is_camera = file.word("a sensor's type") == "CAMERA";
      file.word("a sensor's id");
      const auto id = file.number<std::uint64_t>("a measurement's id");
      if (is_camera) images.push_back(id);
    }
  }
  check_count(path, file.heading(), "frames", frames);
  return images;
}

void write_cameras(std::ostream& stream, std::span<const SparseCamera> cameras) {
  stream << fmt::format("# CAMERA_ID MODEL WIDTH HEIGHT PARAMS[]\n# Number of cameras: {}\n", cameras.size());
  for (const SparseCamera& camera : cameras) {
    stream << fmt::format("{} {} {} {} {}\n", camera.id, camera_models.at(camera.model).name, camera.width,
                          camera.height, fmt::join(camera.parameters, " "));
  }
}

void write_views(std::ostream& stream, std::span<const SparseView> views) {
  stream << fmt::format("# IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME\n# Number of images: {}\n",
                        views.size());
  for (const SparseView& view : views) {
    stream << fmt::format("{} {} {} {}\n\n", view.id, fmt::join(view.stored_pose, " "), view.camera_id,
                          view.name);
  }
}

void write_points(std::ostream& stream, const PointCloud& cloud) {
  stream << fmt::format("# POINT3D_ID X Y Z R G B ERROR\n# Number of points: {}\n", cloud.size());
  const double* xyz = cloud.positions.data();
  const std::uint8_t* rgb = cloud.colours.data();
  for (std::int64_t id = 1; id <= cloud.size(); ++id, xyz += 3, rgb += 3) {
    stream << fmt::format("{} {} {} {} {} {} {} -1\n", id, xyz[0], xyz[1], xyz[2], rgb[0], rgb[1], rgb[2]);
  }
}

}  // namespace

const ModelCodec text_model_codec{read_cameras,  read_views,  read_points, read_frame_images,
                                  write_cameras, write_views, write_points};

}  // namespace vergence::io
