// COLMAP's files, written and read without the library so that they are an independent witness.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "support/rendered_scene.h"

namespace vergence::test::handmade {

/// The values' bytes, one after another.
template <class... Values>
std::string packed(const Values&... values) {
  return (std::string(reinterpret_cast<const char*>(&values), sizeof(values)) + ...);
}

struct View {
  std::uint32_t id = 0;
  std::string name;
  /// With the first pixel's centre at (0, 0).
  Camera camera;
  Shape size;
};

/// Each view has a camera of its own, whose id is the view's plus 100.
struct Model {
  std::vector<View> views;
  std::vector<SparsePoint> points;
  /// If it is not 0, the cameras are OPENCV instead of PINHOLE.
  double distortion = 0;

  void write_binary(const std::filesystem::path& folder) const;
  void write_text(const std::filesystem::path& folder) const;
};

void write_file(const std::filesystem::path& path, const std::string& bytes);

/// The file of a map whose `values` have interleaved channels.
std::string map_bytes(const Shape& shape, std::span<const float> values);

struct Map {
  Shape shape;
  /// A plane for each channel.
  std::vector<float> values;
};

Map read_map(const std::filesystem::path& path);

struct Cloud {
  bool has_doubles = false;
  std::vector<double> positions;
  std::vector<float> normals;
  std::vector<std::uint8_t> colours;
  std::vector<std::vector<std::uint32_t>> views;

  std::int64_t size() const { return std::ssize(positions) / 3; }
};

/// Reads a PLY file and its .vis, and throws unless they are exactly as COLMAP lays them out.
Cloud read_cloud(const std::filesystem::path& path);

}  // namespace vergence::test::handmade
