#pragma once

// The metadata inside JPEG, PNG and TIFF files. libvips carries the profile and the resolution. The rest is
// done here, because libvips rewrites EXIF data, has none in TIFF, and does not say what it leaves out.

#include <iosfwd>
#include <string_view>

#include "io/bytes.h"
#include "io/formats.h"
#include "vergence/image_io.h"

namespace vergence::io {

struct Embedded {
  Metadata metadata;
  bool has_icc_profile = false;
  std::uint64_t frames = 1;
  /// Attached to a JPEG file, as gain maps are, and some programs' frames.
  std::uint64_t untyped_images = 0;
  std::uint64_t stacked_pages = 1;                 ///< That lie behind a TIFF file's one directory.
  std::string wide_type{};                         ///< Such as "f64", if a TIFF file's samples have 64 bits.
  std::optional<std::int64_t> premultiplied_by{};  ///< A TIFF file's channel of associated alpha.
};

// These never fail: damaged metadata is named in `dropped`, and a damaged image is the decoder's to report.
Embedded scan_jpeg(ByteSource& file);
Embedded scan_png(ByteSource& file);
Embedded scan_tiff(ByteSource& file);

inline Embedded scan_metadata(ByteSource file, Format format) {
  if (format == Format::jpeg) return scan_jpeg(file);
  return format == Format::png ? scan_png(file) : scan_tiff(file);
}

/// A copy of a TIFF file in which associated alpha is marked as plain alpha.
std::string with_plain_alpha(ByteSource file);

// Each copies a file that libvips encoded to `stream`, and takes out of `metadata` what it puts into the
// file.
void embed_in_jpeg(std::ostream& stream, std::string_view encoded, Metadata& metadata);
void embed_in_png(std::ostream& stream, std::string_view encoded, Metadata& metadata);
void embed_in_tiff(std::ostream& stream, std::string_view encoded, Metadata& metadata);

}  // namespace vergence::io
