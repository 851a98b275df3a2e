// The two encodings of a sparse model's files, without what relates one file to another.
#pragma once

#include <iosfwd>
#include <string_view>

#include "io/sparse_model.h"

namespace vergence::io {

struct CameraModel {
  std::string_view name;
  std::size_t parameters;
  /// The parameters start with this many focal lengths and the principal point. The rest are distortion.
  std::size_t focal_lengths;
  /// Whether it is a pinhole when its distortion is 0.
  bool perspective;
};

/// In the order of their numbers in binary files.
inline constexpr auto camera_models = std::to_array<CameraModel>({
    {"SIMPLE_PINHOLE", 3, 1, true},
    {"PINHOLE", 4, 2, true},
    {"SIMPLE_RADIAL", 4, 1, true},
    {"RADIAL", 5, 1, true},
    {"OPENCV", 8, 2, true},
    {"OPENCV_FISHEYE", 8, 2, false},
    {"FULL_OPENCV", 12, 2, true},
    {"FOV", 5, 2, true},
    {"SIMPLE_RADIAL_FISHEYE", 4, 1, false},
    {"RADIAL_FISHEYE", 5, 1, false},
    {"THIN_PRISM_FISHEYE", 12, 2, false},
    {"RAD_TAN_THIN_PRISM_FISHEYE", 16, 2, false},
});

/// Why a camera cannot be used, and what to do about it.
std::string not_a_pinhole(std::uint32_t camera, std::string_view model);

struct ModelCodec {
  std::vector<SparseCamera> (*read_cameras)(const std::filesystem::path&);
  /// Without `camera` and `size`.
  std::vector<SparseView> (*read_views)(const std::filesystem::path&);
  /// With image ids in the tracks.
  SparsePoints (*read_points)(const std::filesystem::path&);
  /// The image ids in frames.*, in its order.
  std::vector<std::uint64_t> (*read_frame_images)(const std::filesystem::path&);

  void (*write_cameras)(std::ostream&, std::span<const SparseCamera>);
  void (*write_views)(std::ostream&, std::span<const SparseView>);
  void (*write_points)(std::ostream&, const PointCloud&);
};

extern const ModelCodec binary_model_codec;
extern const ModelCodec text_model_codec;

}  // namespace vergence::io
