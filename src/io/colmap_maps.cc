#include "io/colmap_maps.h"

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "core/sizes.h"
#include "io/binary_file.h"
#include "io/file_error.h"
#include "io/parse_number.h"

namespace vergence::io {
namespace {

namespace fs = std::filesystem;

std::string header_of(const Shape& shape) {
  return fmt::format("{}&{}&{}&", shape.width, shape.height, shape.channels);
}

std::int64_t read_dimension(BinaryReader& file) {
  const std::string text = file.text_until('&', std::numeric_limits<std::int32_t>::digits10);
  const std::int64_t value = parse_number<std::int64_t>(text).value_or(0);
  if (value < 1) throw file.damaged("it does not start with WIDTH&HEIGHT&CHANNELS&");
  return value;
}

Shape read_header(BinaryReader& file, int channels) {
  const Shape shape{read_dimension(file), read_dimension(file), read_dimension(file)};
  if (shape.channels != channels) {
    throw file.damaged(fmt::format("it has {} channels, but must have {}", shape.channels, channels));
  }
  if (std::cmp_not_equal(tight_bytes(shape, ElementType::f32), file.remaining())) {
    throw file.damaged(
        fmt::format("its header gives {} values, but {} bytes follow", to_string(shape), file.remaining()));
  }
  return shape;
}

}  // namespace

std::int64_t map_file_bytes(const Shape& shape) {
  return saturating_sum({std::ssize(header_of(shape)), tight_bytes(shape, ElementType::f32)});
}

Shape read_map_shape(const fs::path& path, int channels) {
  BinaryReader file(path);
  return read_header(file, channels);
}

Image<float> read_depth_map(Context& context, const fs::path& path) {
  BinaryReader file(path);
  Image<float> map(context, read_header(file, 1), {.memory = Memory::host});
  const std::span depths(map.data(), map.width() * map.height());
  file.read(std::as_writable_bytes(depths));
  for (float& depth : depths) {
    if (!std::isfinite(depth) || depth <= 0) depth = std::numeric_limits<float>::quiet_NaN();
  }
  return map;
}

Image<float> read_normal_map(Context& context, const fs::path& path) {
  constexpr int channels = 3;
  BinaryReader file(path);
  Image<float> map(context, read_header(file, channels), {.memory = Memory::host});
  std::vector<float> plane(map.width() * map.height());
  for (int channel = 0; channel < channels; ++channel) {
    file.read(std::as_writable_bytes(std::span(plane)));
    float* values = map.data() + channel;
    for (std::size_t pixel = 0; pixel < plane.size(); ++pixel) values[pixel * channels] = plane[pixel];
  }
  return map;
}

void write_map(std::ostream& stream, const Image<float>& map) {
  constexpr std::int64_t chunk_pixels = std::int64_t{1} << 18;
  stream << header_of(map.shape());
  const std::int64_t pixels = map.width() * map.height();
  const std::int64_t channels = map.channels();
  std::vector<float> chunk;
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    for (std::int64_t first = 0; first < pixels; first += chunk_pixels) {
      chunk.resize(std::min(chunk_pixels, pixels - first));
      const float* values = map.data() + first * channels + channel;
      for (std::size_t pixel = 0; pixel < chunk.size(); ++pixel) {
        const float value = values[pixel * channels];
        chunk[pixel] = std::isnan(value) ? 0 : value;
      }
      stream.write(reinterpret_cast<const char*>(chunk.data()), std::ssize(std::as_bytes(std::span(chunk))));
    }
  }
}

void write_consistency_graph(std::ostream& stream, const Image<float>& depth,
                             const Image<std::uint32_t>& agreeing, std::span<const int> sources) {
  stream << header_of(depth.shape());
  BinaryWriter file(stream);
  for (std::int32_t y = 0; y < depth.height(); ++y) {
    const float* depths = depth.row(y);
    const std::uint32_t* masks = agreeing.row(y);
    for (std::int32_t x = 0; x < depth.width(); ++x) {
      if (masks[x] == 0 || std::isnan(depths[x])) continue;
      file.put(x, y, std::popcount(masks[x]));
      for (std::uint32_t left = masks[x]; left != 0; left &= left - 1)
        file.put(sources[std::countr_zero(left)]);
    }
  }
}

}  // namespace vergence::io
