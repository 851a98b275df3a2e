// COLMAP's sparse models.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "vergence/camera.h"
#include "vergence/output_files.h"
#include "vergence/point_cloud.h"

namespace vergence::io {

enum class ModelEncoding : std::uint8_t { binary, text };

/// As the file has it.
struct SparseCamera {
  std::uint32_t id = 0;
  std::int32_t model = 0;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  std::vector<double> parameters{};
};

struct SparseView {
  std::uint32_t id = 0;
  std::uint32_t camera_id = 0;
  /// As the file has it: a quaternion w, x, y, z, and a translation.
  std::array<double, 7> stored_pose{};
  /// A relative path that stays inside the folder that it is joined to.
  std::string name{};
  /// In the library's coordinates, where the first pixel's centre is (0, 0).
  Camera camera{};
  Shape size{};
};

struct SparsePoints {
  std::vector<std::array<double, 3>> positions;
  /// The indices of the views that see the first point, then the second's, and so on.
  std::vector<std::uint32_t> tracks;
  std::vector<std::size_t> track_starts{0};

  std::span<const std::uint32_t> track(std::size_t point) const {
    return {tracks.data() + track_starts[point], tracks.data() + track_starts[point + 1]};
  }
};

struct SparseModel {
  std::vector<SparseCamera> cameras;
  /// In the order that COLMAP's indices count in: that of frames.*, or without it that of images.*.
  std::vector<SparseView> views;
  SparsePoints points;
};

/// The cameras, images and points3D files of a model in `folder`.
std::array<std::filesystem::path, 3> model_files(const std::filesystem::path& folder, ModelEncoding encoding);

/// Whether `folder` has any of a model's files.
bool holds_model(const std::filesystem::path& folder);

/// Reads the binary model in `folder`, or else the text one. A view with a distorted camera is refused.
SparseModel read_sparse_model(const std::filesystem::path& folder);

/// The same without its points, which take most of the time.
SparseModel read_sparse_views(const std::filesystem::path& folder);

/// Writes the `model_files` in `folder`, which are among `outputs`: the model's cameras and views, and the
/// points of a cloud on the host. As in COLMAP's fused models, the points have no tracks.
void write_fused_model(OutputFiles& outputs, const std::filesystem::path& folder, ModelEncoding encoding,
                       const SparseModel& model, const PointCloud& cloud);

}  // namespace vergence::io
