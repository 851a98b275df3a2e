#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "vergence/image_io.h"

namespace vergence::io {

enum class Format : std::uint8_t { jpeg, png, tiff, pnm, pfm };

std::string_view format_name(Format format);

std::string lower_case_extension(const std::filesystem::path& path);

bool has_image_extension(const std::filesystem::path& path);

/// The format that a file's first bytes announce. Throws if there is no such file or format.
Format input_format(const std::filesystem::path& path);

/// The format that the extension names. Throws if there is none, or if it cannot hold `image`.
Format output_format(const std::filesystem::path& path, const ImageInfo& image);

}  // namespace vergence::io
