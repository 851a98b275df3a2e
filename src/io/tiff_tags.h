#pragma once

// The tag directories of a TIFF file, which are also the form of EXIF data and of an MPO file's index.

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "io/bytes.h"

namespace vergence::io {

/// The tags that the code names. Any other number is a tag too.
enum class Tag : std::uint16_t {
  subfile_type = 254,
  image_width = 256,
  image_height = 257,
  bits_per_sample = 258,
  compression = 259,
  photometric = 262,
  description = 270,
  orientation = 274,
  samples_per_pixel = 277,
  x_resolution = 282,
  y_resolution = 283,
  resolution_unit = 296,
  extra_samples = 338,
  sample_format = 339,
  xmp = 700,
  iptc = 33723,
  exif_directory = 34665,
  icc_profile = 34675,
  gps_directory = 34853,
  maker_note = 37500,
  pixel_x_dimension = 40962,
  pixel_y_dimension = 40963,
  interop_directory = 40965,
  focal_plane_x_resolution = 41486,
  focal_plane_y_resolution = 41487,
  mpo_entries = 45058,
};

enum class FieldType : std::uint16_t { byte = 1, u16 = 3, u32 = 4, rational = 5, undefined = 7, u64 = 16 };

struct Field {
  FieldType type = FieldType::undefined;
  std::string bytes;         ///< Its numbers are little-endian, whatever the file's order.
  std::uint64_t offset = 0;  ///< Where the bytes were, unless they fitted in the directory.
};

Field integer_field(FieldType type, std::uint64_t value);
/// The first value of an integer field.
std::uint64_t integer_of(const Field& field);

using Directory = std::map<Tag, Field>;

/// The first page's directory and those that it points to. The pointers themselves are left out.
struct TiffTags {
  std::endian order = std::endian::little;
  bool big_tiff = false;
  Directory main{};
  Directory exif{};
  Directory gps{};
  Directory interop{};
  std::uint64_t next_page = 0;  ///< Its offset, or 0. In EXIF data that is the thumbnail.
  bool damaged = false;         ///< Something could not be read, and is missing here.
};

/// Reads what it can. Fields of the main directory that are not `wanted` come without their bytes.
TiffTags read_tiff_tags(ByteSource& source, const std::function<bool(Tag)>& wanted = {});
TiffTags read_tiff_tags(std::string_view bytes);

/// How many of a file's `directories`, after the first, are marked as copies at a lower resolution.
int count_overviews(ByteSource& source, int directories);

struct EncodedTags {
  std::string header;  ///< The start of the file.
  std::string body;
};

/// The directories and their values, for a body that lies at `start`, which is even.
EncodedTags encode_tiff_tags(const TiffTags& tags, std::uint64_t start);

/// Header and body together, as EXIF data has them. Empty if there is no field.
std::string encode_exif(TiffTags tags);

}  // namespace vergence::io
