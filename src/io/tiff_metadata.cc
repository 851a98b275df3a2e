#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <ostream>
#include <sstream>
#include <utility>
#include <vector>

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

constexpr std::array sample_tags = {Tag::image_width,   Tag::image_height, Tag::bits_per_sample,
                                    Tag::compression,   Tag::photometric,  Tag::samples_per_pixel,
                                    Tag::extra_samples, Tag::sample_format};

enum Photometric : std::uint8_t { white_is_zero, black_is_zero, rgb };
enum ExtraSample : std::uint8_t { unspecified, associated_alpha, plain_alpha };
enum SampleFormat : std::uint8_t { unsigned_integer = 1, signed_integer, floating_point };

bool is_among(const auto& numbers, Tag tag) { return std::ranges::contains(numbers, static_cast<int>(tag)); }

bool is_wanted(Tag tag) {
  return std::ranges::contains(sample_tags, tag) || is_among(descriptive_tags, tag) ||
         is_among(geotiff_tags, tag) || tag == Tag::xmp || tag == Tag::iptc;
}

/// tifffile and OME readers arrange the pixels as the description says, whatever the other tags do.
bool describes_layout(Tag tag, const Field& field) {
  return tag == Tag::description && (field.bytes.starts_with("{\"shape\":") || field.bytes.contains("<OME"));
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

std::uint64_t integer_or(const Directory& tags, Tag tag, std::uint64_t otherwise) {
  return tags.contains(tag) ? integer_of(tags.at(tag)) : otherwise;
}

/// ImageJ and tifffile can put a stack's pages behind one directory, and count them only in its description.
std::uint64_t stacked_pages(const Directory& tags, std::uint64_t file_bytes) {
  const std::uint64_t values = integer_or(tags, Tag::image_width, 0) *
                               integer_or(tags, Tag::image_height, 0) *
                               integer_or(tags, Tag::samples_per_pixel, 1);
  // A page that another program took out of a stack often keeps the description.
  const bool has_room = integer_or(tags, Tag::compression, 1) == 1 &&
                        file_bytes >= 2 * values * integer_or(tags, Tag::bits_per_sample, 1) / 8;
  if (values == 0 || !has_room || !tags.contains(Tag::description)) return 1;
  const std::string& text = tags.at(Tag::description).bytes;
  constexpr std::string_view images = "\nimages=";
  if (const std::size_t at = text.find(images); text.starts_with("ImageJ=") && at != std::string::npos) {
    return std::strtoull(&text[at + images.size()], nullptr, 10);
  }
  if (!text.starts_with("{\"shape\":") || !text.contains("\"truncated\"")) return 1;
  std::istringstream shape(text.substr(text.find('[') + 1));
  std::uint64_t all_values = 1;
  char separator = ',';
  for (std::uint64_t side = 0; separator == ',' && shape >> side >> separator;) all_values *= side;
  return all_values / values;
}

std::vector<std::uint64_t> extra_samples(const Directory& tags) {
  std::vector<std::uint64_t> extras;
  if (!tags.contains(Tag::extra_samples)) return extras;
  const Field& field = tags.at(Tag::extra_samples);
  const std::size_t size = field.type == FieldType::u32 ? 4 : 2;
  for (std::size_t start = 0; start < field.bytes.size(); start += size) {
    extras.push_back(integer_at(field.bytes, start, size, std::endian::little));
  }
  return extras;
}

/// As they are once the pixels have been divided by their alpha.
Field plain_extra_samples(const std::vector<std::uint64_t>& extras) {
  Field field{FieldType::u16, {}};
  for (const std::uint64_t extra : extras) {
    field.bytes += integer_bytes(extra == unspecified ? unspecified : plain_alpha, 2, std::endian::little);
  }
  return field;
}

void describe_samples(const Directory& tags, Embedded& found) {
  const std::uint64_t format = integer_or(tags, Tag::sample_format, unsigned_integer);
  const bool is_signed = format == signed_integer || format == floating_point;
  if (integer_or(tags, Tag::bits_per_sample, 1) == 64 && format <= floating_point) {
    found.wide_type = "u64";
    if (is_signed) found.wide_type = format == floating_point ? "f64" : "i64";
  }

  const std::size_t samples = static_cast<std::uint16_t>(integer_or(tags, Tag::samples_per_pixel, 1));
  std::vector<std::uint64_t> extras = extra_samples(tags);
  if (const auto alpha = std::ranges::find(extras, associated_alpha);
      alpha != extras.end() && extras.size() < samples) {
    found.premultiplied_by = static_cast<std::int64_t>(samples) - (extras.end() - alpha);
  }

  // libvips inverts only unsigned samples, and gives every other kind of colour as RGB.
  std::uint64_t photometric = std::min<std::uint64_t>(integer_or(tags, Tag::photometric, rgb), rgb);
  if (photometric == white_is_zero && !is_signed) photometric = black_is_zero;
  if (photometric != rgb && samples > 2) extras.resize(samples - 1, unspecified);
  const bool has_bands = extras.size() > 1 || std::ranges::contains(extras, unspecified);
  if (!has_bands && photometric != white_is_zero) return;
  TiffTags channels{.main = {{Tag::photometric, integer_field(FieldType::u16, photometric)}}};
  if (has_bands) channels.main[Tag::extra_samples] = plain_extra_samples(extras);
  found.metadata.tiff_channels = encode_exif(std::move(channels));
}

/// Takes the tags of the channels out of `metadata`, if they fit the image that the encoder's tags describe.
Directory take_channel_tags(Metadata& metadata, const Directory& from_encoder) {
  Directory channels = read_tiff_tags(metadata.tiff_channels).main;
  const std::uint64_t colours = integer_or(channels, Tag::photometric, rgb) == rgb ? 3 : 1;
  const std::size_t extras =
      extra_samples(channels.contains(Tag::extra_samples) ? channels : from_encoder).size();
  if (colours + extras != integer_or(from_encoder, Tag::samples_per_pixel, 1)) return {};
  metadata.tiff_channels.clear();
  return channels;
}

/// As in libtiff's own updates, the new directory goes at the end and the header is pointed to it.
void write_with_tags(std::ostream& stream, std::string_view file, const TiffTags& tags) {
  const std::string padding(file.size() % 2, '\0');
  const EncodedTags appended = encode_tiff_tags(tags, file.size() + padding.size());
  stream << appended.header << file.substr(appended.header.size()) << padding << appended.body;
}

}  // namespace

std::string with_plain_alpha(ByteSource file) {
  const TiffTags stored = read_tiff_tags(file);
  TiffTags tags{.order = stored.order, .big_tiff = stored.big_tiff, .main = stored.main};
  if (tags.main.empty()) return {};
  tags.main[Tag::extra_samples] = plain_extra_samples(extra_samples(tags.main));
  std::ostringstream copy;
  write_with_tags(copy, file.read(0, file.size()), tags);
  return std::move(copy).str();
}

Embedded scan_tiff(ByteSource& file) {
  TiffTags tags = read_tiff_tags(file, is_wanted);
  Embedded found{.metadata = {}, .has_icc_profile = tags.main.contains(Tag::icc_profile)};
  Metadata& metadata = found.metadata;
  found.stacked_pages = stacked_pages(tags.main, file.size());
  describe_samples(tags.main, found);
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
  TiffTags from_encoder = read_tiff_tags(encoded);
  tags.main.merge(take_channel_tags(metadata, from_encoder.main));
  if (tags.main.empty() && tags.exif.empty() && tags.gps.empty()) {
    stream << encoded;
    return;
  }

  from_encoder.main.erase(Tag::orientation);  // It would overrule one in the XMP data.
  tags.main.merge(from_encoder.main);
  tags.order = from_encoder.order;
  tags.big_tiff = from_encoder.big_tiff;
  write_with_tags(stream, encoded, tags);
}

}  // namespace vergence::io
