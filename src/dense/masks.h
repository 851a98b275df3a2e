// The pictures that keep pixels out of fusion.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "vergence/image.h"

namespace vergence::reconstruction {

/// `<image name>.png` in `folder`, or for a PNG image its own name. None if neither is there.
std::optional<std::filesystem::path> find_mask(const std::filesystem::path& folder,
                                               const std::string& image_name);

/// Resampled to `size`, on the host: 0 where the file is black, whatever its alpha, and otherwise 1.
Image<std::uint8_t> read_mask(Context& context, const std::filesystem::path& path, const Shape& size);

}  // namespace vergence::reconstruction
