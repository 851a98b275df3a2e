#include "dense/masks.h"

#include <algorithm>
#include <span>

#include "io/file_error.h"
#include "vergence/image_io.h"

namespace vergence::reconstruction {

namespace fs = std::filesystem;

std::optional<fs::path> find_mask(const fs::path& folder, const std::string& image_name) {
  if (fs::path path = folder / (image_name + ".png"); io::is_present(path)) return path;
  if (fs::path path = folder / image_name; path.extension() == ".png" && io::is_present(path)) return path;
  return std::nullopt;
}

Image<std::uint8_t> read_mask(Context& context, const fs::path& path, const Shape& size) {
  const AnyImage file = read_image(context, path, {.upright = false});
  const ImageView stored = file;
  const std::size_t colour_bytes = (file.channels() < 3 ? 1 : 3) * element_size(file.type());
  const auto nearest = [](std::int64_t place, std::int64_t side, std::int64_t stored_side) {
    return (2 * place + 1) * stored_side / (2 * side);
  };
  Image<std::uint8_t> mask(context, size, {.memory = Memory::host});
  for (std::int64_t y = 0; y < size.height; ++y) {
    const std::byte* row = stored.data + nearest(y, size.height, file.height()) * stored.strides.row;
    std::uint8_t* kept = mask.row(y);
    for (std::int64_t x = 0; x < size.width; ++x) {
      const std::span colour(row + nearest(x, size.width, file.width()) * stored.strides.column,
                             colour_bytes);
      kept[x] = std::ranges::any_of(colour, [](std::byte value) { return value != std::byte{0}; }) ? 1 : 0;
    }
  }
  return mask;
}

}  // namespace vergence::reconstruction
