#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vergence/context.h"
#include "vergence/image.h"
#include "vergence/output_files.h"

namespace vergence {

namespace io {
struct Decoder;
}

/// Pixels per millimetre.
struct Resolution {
  double x = 0;
  double y = 0;
};

/// What a file holds besides its pixels. The strings are bytes, and empty where there are none.
struct Metadata {
  std::string icc_profile{};
  std::string exif{};     ///< From its TIFF header on, with the GPS tags.
  std::string geotiff{};  ///< The tags that place each pixel on the earth, stored as `exif` is.
  std::string xmp{};
  std::string iptc{};
  std::string png_chunks{};  ///< Those for text, gamma and colour space, whole.
  /// The TIFF tags of channels that are not plain grey, RGB or alpha, stored as `exif` is.
  std::string tiff_channels{};
  std::vector<std::string> jpeg_comments{};
  std::optional<Resolution> resolution{};
  std::optional<int> pnm_max_value{};  ///< White, if it is not the type's greatest value.
  /// What the file held that cannot be carried over, in words, such as "the EXIF thumbnail".
  std::vector<std::string> dropped{};
};

/// What an operation does to a picture, as far as its metadata is concerned.
enum class PixelChange : std::uint8_t {
  values,      ///< Pixels stay where they are, and their values span the type.
  mirrored,    ///< A flip or a half turn.
  transposed,  ///< Rows become columns, as they also do in a quarter turn.
};

/// The metadata that is true of the picture after `change`.
Metadata metadata_after(PixelChange change, Metadata metadata);

struct ReadOptions {
  /// Turn the pixels as the file's EXIF orientation says.
  bool upright = true;
  /// Refuse an animated PNG or a multi-frame MPO, instead of reading its first frame.
  bool refuse_frames = false;
};

struct WriteOptions {
  /// JPEG quality, from 1 to 100. The other formats are lossless.
  int quality = 95;
  Metadata metadata{};
};

struct ImageInfo {
  ElementType type = ElementType::u8;
  Shape shape;
};

/// A JPEG, PNG, TIFF, PNM or PFM file whose header has been read. The content tells the format.
class ImageFile {
 public:
  explicit ImageFile(std::filesystem::path path, const ReadOptions& options = {});

  /// The type and shape of what `read` gives.
  ImageInfo info() const;
  /// Made true of what `read` gives.
  Metadata metadata() const;
  /// The pixels, on the host.
  AnyImage read(Context& context) const;

 private:
  int orientation() const;

  std::filesystem::path path_;
  bool upright_;
  std::shared_ptr<const io::Decoder> decoder_;
};

/// The pixels of an image file, on the host.
AnyImage read_image(Context& context, const std::filesystem::path& path, const ReadOptions& options = {});

/// The type and shape that `read_image` would give, from the file's header alone.
ImageInfo read_image_info(const std::filesystem::path& path, const ReadOptions& options = {});

/// Writes a view on any device and in any layout. The extension picks the format. Returns the metadata's
/// `dropped`, and after it whatever the format could not hold.
std::vector<std::string> write_image(Context& context, const std::filesystem::path& path, ImageView image,
                                     const WriteOptions& options = {});

/// Writes `path`, one of `outputs`, which appears when they are committed.
std::vector<std::string> write_image(Context& context, OutputFiles& outputs,
                                     const std::filesystem::path& path, ImageView image,
                                     const WriteOptions& options = {});

/// Throws what `write_image` would if the format that `path` names cannot hold such an image.
void check_image_format(const std::filesystem::path& path, const ImageInfo& image);

}  // namespace vergence
