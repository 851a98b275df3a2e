#pragma once

#include <functional>

#include "vergence/image_io.h"

namespace vergence::io {

/// An image file whose header has been read and found plausible.
struct Decoder {
  ImageInfo stored;
  int orientation = 1;       ///< As in EXIF, from 1 to 8.
  std::uint64_t frames = 1;  ///< Of which `decode` gives the first.
  Metadata metadata{};       ///< Of the stored pixels.
  /// Fills a host image of the stored type and shape, with contiguous rows.
  std::function<void(const Context&, MutableImageView)> decode;
};

}  // namespace vergence::io
