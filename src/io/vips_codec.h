#pragma once

// JPEG, PNG and TIFF, through libvips.

#include <filesystem>
#include <iosfwd>

#include "io/decoder.h"
#include "io/formats.h"

namespace vergence::io {

Decoder open_with_vips(const std::filesystem::path& path, Format format);

/// Writes a tight host image that `format` can hold. `path` is for messages. Takes out of `metadata` what
/// it puts into the file.
void write_with_vips(const Context& context, std::ostream& stream, const std::filesystem::path& path,
                     Format format, ImageView image, int quality, Metadata& metadata);

}  // namespace vergence::io
