#pragma once

// PBM, PGM, PPM and PFM, which share a header. libvips is not used for them: it reads PFM upside down,
// pads a cut-off plain file with zeros, misreads packed bits and CRLF headers, and dates what it writes.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <filesystem>
#include <iosfwd>
#include <span>

#include "io/decoder.h"

namespace vergence::io {

Decoder open_netpbm(const std::filesystem::path& path);

/// Writes a tight host image of 1 or 3 channels: u8 and u16 as binary PGM or PPM, f32 as PFM. Takes the
/// maximum value out of `metadata`.
void write_netpbm(const Context& context, std::ostream& stream, ImageView image, Metadata& metadata);

/// Which of the image's rows comes at `position` in a file. PFM starts at the bottom.
inline std::int64_t netpbm_row(ImageView image, std::int64_t position) {
  return image.type == ElementType::f32 ? image.shape.height - 1 - position : position;
}

/// Converts samples between the host's byte order and a file's, in either direction.
inline void convert_byte_order(std::span<std::byte> samples, ElementType type, std::endian file_order) {
  const std::size_t size = element_size(type);
  if (file_order == std::endian::native || size == 1) return;
  for (std::size_t start = 0; start < samples.size(); start += size) {
    std::ranges::reverse(samples.subspan(start, size));
  }
}

}  // namespace vergence::io
