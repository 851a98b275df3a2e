#include "io/sparse_model.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "io/file_error.h"
#include "io/sparse_encodings.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;

/// Where COLMAP puts the first pixel's centre, on both axes.
constexpr double first_pixel_centre = 0.5;

const ModelCodec& codec_of(ModelEncoding encoding) {
  return encoding == ModelEncoding::binary ? binary_model_codec : text_model_codec;
}

fs::path model_file(const fs::path& folder, const std::string& stem, ModelEncoding encoding) {
  return folder / (stem + (encoding == ModelEncoding::binary ? ".bin" : ".txt"));
}

std::ptrdiff_t files_present(const fs::path& folder, ModelEncoding encoding) {
  return std::ranges::count_if(model_files(folder, encoding), is_present);
}

/// Where neither is whole, the fuller one, so that the error names the file that it lacks.
ModelEncoding encoding_in(const fs::path& folder) {
  using enum ModelEncoding;
  return files_present(folder, text) > files_present(folder, binary) ? text : binary;
}

bool all_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

Intrinsics intrinsics_of(const SparseCamera& camera, const fs::path& path) {
  const CameraModel& model = camera_models.at(camera.model);
  const std::span<const double> focal(camera.parameters.data(), model.focal_lengths);
  const auto rest = std::span(camera.parameters).subspan(focal.size());
  if (!model.perspective || std::ranges::any_of(rest.subspan(2), [](double k) { return k != 0; })) {
    throw read_error(path, not_a_pinhole(camera.id, model.name));
  }
  if (!all_finite(camera.parameters) || std::ranges::min(focal) <= 0) {
    throw read_error(
        path, fmt::format("camera {} must have finite parameters and a positive focal length", camera.id));
  }
  return {focal.front(), focal.back(), rest[0] - first_pixel_centre, rest[1] - first_pixel_centre};
}

Shape size_of(const SparseCamera& camera, const fs::path& path) {
  constexpr std::uint64_t longest = std::numeric_limits<std::int32_t>::max();
  if (std::min(camera.width, camera.height) < 1 || std::max(camera.width, camera.height) > longest) {
    throw read_error(path, fmt::format("camera {} is {}x{}, but its sides must be from 1 to {}", camera.id,
                                       camera.width, camera.height, longest));
  }
  return {static_cast<std::int64_t>(camera.width), static_cast<std::int64_t>(camera.height)};
}

Pose pose_of(const SparseView& view, const fs::path& path) {
  const auto [w, x, y, z, tx, ty, tz] = view.stored_pose;
  const Eigen::Quaterniond rotation(w, x, y, z);
  if (!all_finite(view.stored_pose) || !std::isnormal(rotation.squaredNorm())) {
    throw read_error(
        path, fmt::format("the pose of '{}' must be finite, with a quaternion other than 0", view.name));
  }
  Pose pose{.translation = {tx, ty, tz}};
  Eigen::Matrix<double, 3, 3, Eigen::RowMajor>::Map(pose.rotation.data()) =
      rotation.normalized().toRotationMatrix();
  return pose;
}

/// Outputs are named after images, so a name must neither leave its folder nor stand for another's file.
void check_names_and_ids(std::span<const SparseView> views, const fs::path& path) {
  std::unordered_set<std::string> names;
  std::unordered_set<std::uint32_t> ids;
  for (const SparseView& view : views) {
    const fs::path name = view.name;
    if (name.is_absolute() || !name.has_filename() || std::ranges::contains(name, fs::path(".."))) {
      throw read_error(path,
                       fmt::format("image {} is named '{}', but must be a file inside the images folder, "
                                   "without '..' or a leading '/'",
                                   view.id, view.name));
    }
    if (!names.insert(name.lexically_normal()).second) {
      throw read_error(path, fmt::format("two images are named '{}'", view.name));
    }
    if (!ids.insert(view.id).second)
      throw read_error(path, fmt::format("two images have the id {}", view.id));
  }
}

void add_cameras(SparseModel& model, const fs::path& cameras_path, const fs::path& views_path) {
  std::unordered_map<std::uint32_t, const SparseCamera*> cameras;
  for (const SparseCamera& camera : model.cameras) {
    if (!cameras.try_emplace(camera.id, &camera).second) {
      throw read_error(cameras_path, fmt::format("two cameras have the id {}", camera.id));
    }
  }
  for (SparseView& view : model.views) {
    const auto found = cameras.find(view.camera_id);
    if (found == cameras.end()) {
      throw read_error(cameras_path, fmt::format("it lacks camera {}, which took '{}'; is the file cut off?",
                                                 view.camera_id, view.name));
    }
    view.camera = {intrinsics_of(*found->second, cameras_path), pose_of(view, views_path)};
    view.size = size_of(*found->second, cameras_path);
  }
}

/// Views that no frame holds come last.
void sort_by_frames(std::vector<SparseView>& views, std::span<const std::uint64_t> frame_images) {
  std::unordered_map<std::uint64_t, std::size_t> places;
  for (const std::uint64_t id : frame_images) places.try_emplace(id, places.size());
  for (const SparseView& view : views) places.try_emplace(view.id, places.size());
  std::ranges::sort(views, {}, [&](const SparseView& view) { return places.at(view.id); });
}

}  // namespace

std::string not_a_pinhole(std::uint32_t camera, std::string_view model) {
  return fmt::format(
      "camera {} is distorted: its model is {}, but must be PINHOLE or SIMPLE_PINHOLE; "
      "'colmap image_undistorter' makes such a workspace",
      camera, model);
}

std::array<fs::path, 3> model_files(const fs::path& folder, ModelEncoding encoding) {
  return {model_file(folder, "cameras", encoding), model_file(folder, "images", encoding),
          model_file(folder, "points3D", encoding)};
}

bool holds_model(const fs::path& folder) { return files_present(folder, encoding_in(folder)) > 0; }

SparseModel read_sparse_views(const fs::path& folder) {
  const ModelEncoding encoding = encoding_in(folder);
  const ModelCodec& codec = codec_of(encoding);
  const auto [cameras_path, views_path, points_path] = model_files(folder, encoding);
  SparseModel model{codec.read_cameras(cameras_path), codec.read_views(views_path), {}};
  if (model.views.empty()) throw read_error(views_path, "it has no images");
  check_names_and_ids(model.views, views_path);
  add_cameras(model, cameras_path, views_path);
  const fs::path frames_path = model_file(folder, "frames", encoding);
  if (is_present(frames_path)) sort_by_frames(model.views, codec.read_frame_images(frames_path));
  return model;
}

SparseModel read_sparse_model(const fs::path& folder) {
  SparseModel model = read_sparse_views(folder);
  const ModelEncoding encoding = encoding_in(folder);
  const auto [cameras_path, views_path, points_path] = model_files(folder, encoding);
  model.points = codec_of(encoding).read_points(points_path);

  std::unordered_map<std::uint32_t, std::uint32_t> indices;
  for (const SparseView& view : model.views) indices.try_emplace(view.id, indices.size());
  for (std::uint32_t& image : model.points.tracks) {
    const auto found = indices.find(image);
    if (found == indices.end()) {
      throw read_error(points_path, fmt::format("a point is seen in image {}, which '{}' lacks; is that file "
                                                "cut off?",
                                                image, views_path.string()));
    }
    image = found->second;
  }
  return model;
}

void write_fused_model(OutputFiles& outputs, const fs::path& folder, ModelEncoding encoding,
                       const SparseModel& model, const PointCloud& cloud) {
  const ModelCodec& codec = codec_of(encoding);
  const auto [cameras_path, views_path, points_path] = model_files(folder, encoding);
  outputs.write(cameras_path, [&](std::ostream& stream) { codec.write_cameras(stream, model.cameras); });
  outputs.write(views_path, [&](std::ostream& stream) { codec.write_views(stream, model.views); });
  outputs.write(points_path, [&](std::ostream& stream) { codec.write_points(stream, cloud); });
}

}  // namespace vergence::io
