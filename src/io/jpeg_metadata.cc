#include <fmt/format.h>

#include <ostream>

#include "io/embedded_metadata.h"
#include "io/metadata.h"

namespace vergence::io {
namespace {

using namespace std::string_view_literals;

constexpr std::uint8_t end_of_image = 0xd9;
constexpr std::uint8_t start_of_scan = 0xda;
constexpr std::uint8_t app0 = 0xe0;
constexpr std::uint8_t app15 = 0xef;
constexpr std::uint8_t comment = 0xfe;
constexpr std::size_t segment_header_bytes = 4;
constexpr std::size_t most_content_bytes = 65533;

/// A segment's marker, and how its content starts.
struct Kind {
  std::uint8_t marker;
  std::string_view prefix;
};
constexpr Kind jfif_kind{app0, "JFIF\0"sv};
constexpr Kind exif_kind{app0 + 1, "Exif\0\0"sv};
constexpr Kind xmp_kind{app0 + 1, "http://ns.adobe.com/xap/1.0/\0"sv};
constexpr Kind extended_xmp_kind{app0 + 1, "http://ns.adobe.com/xmp/extension/\0"sv};
constexpr Kind icc_kind{app0 + 2, "ICC_PROFILE\0"sv};
constexpr Kind mpo_kind{app0 + 2, "MPF\0"sv};
constexpr Kind photoshop_kind{app0 + 13, "Photoshop 3.0\0"sv};
constexpr Kind adobe_colour_kind{app0 + 14, "Adobe"};
constexpr Kind comment_kind{comment, ""};

constexpr std::string_view iptc_resource = "8BIM\x04\x04";
constexpr std::string_view iptc_digest_resource = "8BIM\x04\x25";

struct Segment {
  std::uint64_t offset = 0;
  std::uint8_t marker = 0;
  std::string content;

  bool is(const Kind& kind) const { return marker == kind.marker && content.starts_with(kind.prefix); }
  std::string payload(const Kind& kind) const { return content.substr(kind.prefix.size()); }
  std::uint64_t end() const { return offset + segment_header_bytes + content.size(); }
};

/// Visits the application and comment segments before the pixels.
template <class Visit>
void for_each_segment(ByteSource& file, const Visit& visit) {
  for (std::uint64_t offset = 2;;) {
    const std::string header = file.read(offset, segment_header_bytes);
    if (header.size() < segment_header_bytes) return;
    const auto marker = static_cast<std::uint8_t>(header[1]);
    if (header[0] != '\xff' || marker == 0xff || marker == 0) {
      ++offset;  // Padding.
      continue;
    }
    const std::uint64_t length = integer_at(header, 2, 2);
    if (marker == start_of_scan || length < 2) return;
    if ((marker >= app0 && marker <= app15) || marker == comment) {
      visit(Segment{offset, marker, file.read(offset + segment_header_bytes, length - 2)});
    }
    offset += 2 + length;
  }
}

/// Panoramas and stereo views are frames. The previews of ordinary photographs are not.
void count_attached_images(std::string_view index, Embedded& found) {
  constexpr std::size_t entry_bytes = 16;
  constexpr std::uint64_t multi_frame_class = 2;
  TiffTags tags = read_tiff_tags(index);
  const std::string& entries = tags.main[Tag::mpo_entries].bytes;
  for (std::size_t entry = entry_bytes; entry < entries.size(); entry += entry_bytes) {
    const std::uint64_t image_class = integer_at(entries, entry, 4, tags.order) >> 16 & 0xff;
    if (image_class == multi_frame_class) ++found.frames;
    if (image_class == 0) ++found.untyped_images;
  }
}

/// Each resource is an identifier, a name and data, the last two padded to an even size.
void read_photoshop_resources(std::string_view resources, Metadata& metadata) {
  const auto even = [](std::size_t size) { return size + size % 2; };
  while (resources.starts_with("8BIM")) {
    const std::size_t data =
        iptc_resource.size() + even(1 + integer_at(resources, iptc_resource.size(), 1)) + 4;
    const std::size_t size = integer_at(resources, data - 4, 4);
    if (data + size > resources.size()) break;
    if (resources.starts_with(iptc_resource)) {
      metadata.iptc = resources.substr(data, size);
    } else if (!resources.starts_with(iptc_digest_resource)) {
      note_dropped(metadata, "Photoshop's data");
    }
    resources.remove_prefix(std::min(data + even(size), resources.size()));
  }
  if (!resources.empty()) note_dropped(metadata, "Photoshop's data");
}

std::string as_photoshop_resource(const std::string& iptc) {
  const std::string no_name(2, '\0');
  return std::string(iptc_resource) + no_name + integer_bytes(iptc.size(), 4) + iptc +
         std::string(iptc.size() % 2, '\0');
}

/// Nothing states the length of the coded pixels, so they are searched for markers.
std::uint64_t image_end(ByteSource& file) {
  constexpr std::size_t block_bytes = 65536;
  constexpr std::uint8_t first_marker = 0xc0;
  constexpr std::uint8_t first_restart = 0xd0;
  for (std::uint64_t offset = 2; offset < file.size();) {
    const std::string block = file.read(offset, block_bytes + segment_header_bytes);
    std::size_t next = 0;
    for (std::size_t at = block.find('\xff'); at < block_bytes; at = block.find('\xff', next)) {
      const std::uint64_t marker = integer_at(block, at + 1, 1);
      if (marker == end_of_image) return offset + at + 2;
      const bool has_length =
          marker >= first_marker && marker != 0xff && (marker < first_restart || marker >= start_of_scan);
      next = at + (has_length ? 2 + integer_at(block, at + 2, 2) : 1);
    }
    offset += std::max(next, block_bytes);
  }
  return file.size();
}

/// Such as a motion photo's video. Padding does not count, and attached images are named apart.
bool has_trailer(ByteSource& file, bool has_attached_images) {
  const auto is_data = [](const std::string& bytes) {
    return bytes.find_first_not_of("\0\xff"sv) != std::string::npos;
  };
  if (!has_attached_images && is_data(file.read(image_end(file), most_content_bytes))) return true;
  constexpr std::uint64_t tail_bytes = 64;
  const std::string tail = file.read(file.size() - std::min(file.size(), tail_bytes), tail_bytes);
  return !tail.contains("\xff\xd9") && is_data(tail);
}

bool fits(const Kind& kind, const std::string& payload) {
  return kind.prefix.size() + payload.size() <= most_content_bytes;
}

/// Returns whether the payload fits in a segment.
bool write_segment(std::ostream& stream, const Kind& kind, const std::string& payload) {
  if (!fits(kind, payload)) return false;
  stream << '\xff' << static_cast<char>(kind.marker)
         << integer_bytes(2 + kind.prefix.size() + payload.size(), 2) << kind.prefix << payload;
  return true;
}

/// libvips states the resolution only in EXIF data of its own, which the metadata's replaces.
std::string merged_exif(const std::string& from_encoder, Metadata& metadata) {
  TiffTags tags = read_tiff_tags(metadata.exif);
  if (!tags.main.contains(Tag::x_resolution)) {
    const Directory stated = read_tiff_tags(from_encoder).main;
    for (const Tag tag : {Tag::x_resolution, Tag::y_resolution, Tag::resolution_unit}) {
      if (stated.contains(tag)) tags.main[tag] = stated.at(tag);
    }
  }
  if (!fits(exif_kind, encode_exif(tags))) drop_maker_note(tags, metadata);
  return encode_exif(tags);
}

}  // namespace

Embedded scan_jpeg(ByteSource& file) {
  Embedded found;
  Metadata& metadata = found.metadata;
  bool has_attached_images = false;
  for_each_segment(file, [&](const Segment& segment) {
    if (segment.is(exif_kind) && metadata.exif.empty()) {
      metadata.exif = segment.payload(exif_kind);
    } else if (segment.is(xmp_kind) && metadata.xmp.empty()) {
      metadata.xmp = segment.payload(xmp_kind);
    } else if (segment.is(extended_xmp_kind)) {
      note_dropped(metadata, "the extended XMP data");
    } else if (segment.is(icc_kind)) {
      found.has_icc_profile = true;
    } else if (segment.is(mpo_kind)) {
      has_attached_images = true;
      count_attached_images(segment.payload(mpo_kind), found);
      note_dropped(metadata, "the attached images (previews or gain maps)");
    } else if (segment.is(photoshop_kind)) {
      read_photoshop_resources(segment.payload(photoshop_kind), metadata);
    } else if (segment.is(comment_kind)) {
      metadata.jpeg_comments.push_back(segment.content);
    } else if (!segment.is(jfif_kind) && !segment.is(adobe_colour_kind)) {
      note_dropped(metadata, fmt::format("the JPEG segment APP{}", segment.marker - app0));
    }
  });
  if (has_trailer(file, has_attached_images)) note_dropped(metadata, "the data after the image");
  return found;
}

void embed_in_jpeg(std::ostream& stream, std::string_view encoded, Metadata& metadata) {
  // The new segments follow JFIF's, in place of the encoder's EXIF segment.
  std::uint64_t head_end = 2;
  std::uint64_t tail_begin = head_end;
  std::string encoder_exif;
  ByteSource file = ByteSource::of_memory(encoded);
  for_each_segment(file, [&](const Segment& segment) {
    if (segment.offset != tail_begin) return;
    if (segment.is(jfif_kind)) head_end = tail_begin = segment.end();
    if (!segment.is(exif_kind)) return;
    encoder_exif = segment.payload(exif_kind);
    tail_begin = segment.end();
  });

  stream << encoded.substr(0, head_end);
  // The encoder's orientation would overrule one in the XMP data.
  const bool overrules = !encoder_exif.empty() && metadata.xmp.contains("tiff:Orientation");
  if ((!metadata.exif.empty() || overrules) &&
      write_segment(stream, exif_kind, merged_exif(encoder_exif, metadata))) {
    metadata.exif.clear();
  } else {
    stream << encoded.substr(head_end, tail_begin - head_end);
  }
  if (!metadata.xmp.empty() && write_segment(stream, xmp_kind, metadata.xmp)) metadata.xmp.clear();
  if (!metadata.iptc.empty() && write_segment(stream, photoshop_kind, as_photoshop_resource(metadata.iptc))) {
    metadata.iptc.clear();
  }
  std::erase_if(metadata.jpeg_comments,
                [&](const std::string& text) { return write_segment(stream, comment_kind, text); });
  stream << encoded.substr(tail_begin);
}

}  // namespace vergence::io
