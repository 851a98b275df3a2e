// COLMAP's depth maps, normal maps and consistency graphs. All images are tight, and on the host.
#pragma once

#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <span>

#include "vergence/image.h"

namespace vergence::io {

/// The size of the file of a map.
std::int64_t map_file_bytes(const Shape& shape);

/// From the header, which must agree with the file's size and give `channels`.
Shape read_map_shape(const std::filesystem::path& path, int channels);

/// NaN where the file has no finite, positive depth.
Image<float> read_depth_map(Context& context, const std::filesystem::path& path);

/// Three interleaved channels.
Image<float> read_normal_map(Context& context, const std::filesystem::path& path);

/// Writes a depth or a normal map: a plane for each channel, with 0 for NaN.
void write_map(std::ostream& stream, const Image<float>& map);

/// Bit i of `agreeing` stands for the view `sources[i]`. Pixels without a depth are left out.
void write_consistency_graph(std::ostream& stream, const Image<float>& depth,
                             const Image<std::uint32_t>& agreeing, std::span<const int> sources);

}  // namespace vergence::io
