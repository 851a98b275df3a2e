#include <fmt/format.h>

#include <array>
#include <ostream>
#include <utility>

#include "io/embedded_metadata.h"
#include "io/metadata.h"

namespace vergence::io {
namespace {

/// How the pixels are stored, which is the encoder's to say.
constexpr std::array encoding_tags = {254, 255, 256, 257, 258, 259, 262, 263,   266,   273,   277,  278,
                                      279, 280, 281, 284, 292, 293, 297, 317,   320,   322,   323,  324,
                                      325, 332, 334, 338, 339, 340, 341, 347,   512,   513,   514,  515,
                                      519, 520, 521, 529, 530, 531, 532, 32997, 32998, 34675, 50674};
/// Names, camera, orientation, resolution, date, author, colour, rating and Windows' captions. Other tags
/// may hold offsets into the file, so they cannot be moved blindly.
constexpr std::array descriptive_tags = {269,   270,   271,   272,   274,   282,   283,   285,
                                         296,   301,   305,   306,   315,   316,   318,   319,
                                         18246, 18249, 33432, 40091, 40092, 40093, 40094, 40095};
/// Pixel scale, matrices, tie points, the keys with their parameters, and rational polynomial coefficients.
constexpr std::array geotiff_tags = {33550, 33920, 33922, 34264, 34735, 34736, 34737, 50844};

bool is_among(const auto& numbers, Tag tag) {
  return std::ranges::count(numbers, static_cast<int>(tag)) != 0;
}

bool is_carried(Tag tag) {
  return is_among(descriptive_tags, tag) || is_among(geotiff_tags, tag) || tag == Tag::xmp ||
         tag == Tag::iptc;
}

/// tifffile and OME readers arrange the pixels as the description says, whatever the other tags do.
bool describes_layout(Tag tag, const Field& field) {
  return tag == Tag::description &&
         (field.bytes.starts_with("{\"shape\":") || field.bytes.find("<OME") != std::string::npos);
}

/// IPTC data is often declared as 32-bit numbers, though it is bytes.
std::string stored_bytes(const Field& field, std::endian order) {
  if (field.type != FieldType::u32) return field.bytes;
  std::string bytes;
  for (std::size_t start = 0; start < field.bytes.size(); start += 4) {
    bytes += integer_bytes(integer_at(field.bytes, start, 4, std::endian::little), 4, order);
  }
  return bytes;
}

}  // namespace

Embedded scan_tiff(ByteSource& file) {
  TiffTags tags = read_tiff_tags(file, is_carried);
  Embedded found{.metadata = {}, .has_icc_profile = tags.main.contains(Tag::icc_profile)};
  Metadata& metadata = found.metadata;
  TiffTags geotiff;
  for (auto& [tag, field] : std::exchange(tags.main, {})) {
    if (tag == Tag::xmp) {
      metadata.xmp = std::move(field.bytes);
    } else if (tag == Tag::iptc) {
      metadata.iptc = stored_bytes(field, tags.order);
    } else if (describes_layout(tag, field)) {
      note_dropped(metadata, "the tifffile or OME description");
    } else if (is_among(geotiff_tags, tag)) {
      geotiff.main[tag] = std::move(field);
    } else if (is_among(descriptive_tags, tag)) {
      tags.main[tag] = std::move(field);
    } else if (!is_among(encoding_tags, tag)) {
      note_dropped(metadata, fmt::format("the TIFF tag {}", static_cast<int>(tag)));
    }
  }
  if (tags.damaged) note_dropped(metadata, "damaged TIFF tags");
  drop_maker_note(tags, metadata);
  metadata.exif = encode_exif(std::move(tags));
  metadata.geotiff = encode_exif(std::move(geotiff));
  return found;
}

void embed_in_tiff(std::ostream& stream, std::string_view encoded, Metadata& metadata) {
  TiffTags tags = read_tiff_tags(std::exchange(metadata.exif, {}));
  drop_maker_note(tags, metadata);
  std::erase_if(tags.main, [](const auto& field) { return is_among(encoding_tags, field.first); });
  tags.main.merge(read_tiff_tags(std::exchange(metadata.geotiff, {})).main);
  if (!metadata.xmp.empty()) tags.main[Tag::xmp] = {FieldType::byte, std::exchange(metadata.xmp, {})};
  if (!metadata.iptc.empty()) tags.main[Tag::iptc] = {FieldType::undefined, std::exchange(metadata.iptc, {})};
  if (tags.main.empty() && tags.exif.empty() && tags.gps.empty()) {
    stream << encoded;
    return;
  }

  // As in libtiff's own updates, a fuller directory goes at the end and the header is pointed to it.
  TiffTags from_encoder = read_tiff_tags(encoded);
  tags.main.merge(from_encoder.main);
  tags.order = from_encoder.order;
  tags.big_tiff = from_encoder.big_tiff;
  const std::string padding(encoded.size() % 2, '\0');
  const EncodedTags appended = encode_tiff_tags(tags, encoded.size() + padding.size());
  stream << appended.header << encoded.substr(appended.header.size()) << padding << appended.body;
}

}  // namespace vergence::io
