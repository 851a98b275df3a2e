#pragma once

#include <filesystem>

#include "vergence/context.h"
#include "vergence/image.h"
#include "vergence/output_files.h"

namespace vergence {

struct ReadOptions {
  /// Turn the pixels as the file's EXIF orientation says.
  bool upright = true;
};

struct WriteOptions {
  /// JPEG quality, from 1 to 100. The other formats are lossless.
  int quality = 95;
};

struct ImageInfo {
  ElementType type = ElementType::u8;
  Shape shape;
};

/// The pixels of a JPEG, PNG, TIFF, PNM or PFM file, on the host. The content tells the format.
AnyImage read_image(Context& context, const std::filesystem::path& path, const ReadOptions& options = {});

/// The type and shape that `read_image` would give, from the file's header alone.
ImageInfo read_image_info(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes a view on any device and in any layout. The extension picks the format.
void write_image(Context& context, const std::filesystem::path& path, ImageView image,
                 const WriteOptions& options = {});

/// Writes `path`, one of `outputs`, which appears when they are committed.
void write_image(Context& context, OutputFiles& outputs, const std::filesystem::path& path, ImageView image,
                 const WriteOptions& options = {});

/// Throws what `write_image` would if the format that `path` names cannot hold such an image.
void check_image_format(const std::filesystem::path& path, const ImageInfo& image);

}  // namespace vergence
