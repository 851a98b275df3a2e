#include "io/ply.h"

#include <fmt/core.h>

#include "io/binary_file.h"

namespace vergence::io {
namespace {

template <class Coordinate>
void write_vertices(std::ostream& stream, const PointCloud& cloud) {
  BinaryWriter file(stream);
  const double* xyz = cloud.positions.data();
  const float* normal = cloud.normals.data();
  const std::uint8_t* rgb = cloud.colours.data();
  for (std::int64_t left = cloud.size(); left > 0; --left, xyz += 3, normal += 3, rgb += 3) {
    file.put(static_cast<Coordinate>(xyz[0]), static_cast<Coordinate>(xyz[1]),
             static_cast<Coordinate>(xyz[2]), normal[0], normal[1], normal[2], rgb[0], rgb[1], rgb[2]);
  }
}

}  // namespace

void write_ply(std::ostream& stream, const PointCloud& cloud, bool double_coordinates) {
  stream << fmt::format(
      "ply\nformat binary_little_endian 1.0\nelement vertex {0}\n"
      "property {1} x\nproperty {1} y\nproperty {1} z\n"
      "property float nx\nproperty float ny\nproperty float nz\n"
      "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
      cloud.size(), double_coordinates ? "double" : "float");
  if (double_coordinates) return write_vertices<double>(stream, cloud);
  write_vertices<float>(stream, cloud);
}

void write_visibility(std::ostream& stream, const PointCloud& cloud) {
  BinaryWriter file(stream);
  file.put(cloud.size());
  const std::int32_t* views = cloud.view_indices.data();
  for (const std::int32_t count : std::span(cloud.view_counts.data(), cloud.size())) {
    file.put(count);
    for (const std::int32_t view : std::span(views, count)) file.put(view);
    views += count;
  }
}

}  // namespace vergence::io
