#include <array>
#include <cctype>
#include <ostream>
#include <utility>

#include "io/embedded_metadata.h"
#include "io/metadata.h"

namespace vergence::io {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t signature_bytes = 8;
constexpr std::size_t chunk_header_bytes = 8;
constexpr std::size_t checksum_bytes = 4;
constexpr std::size_t image_header_end = signature_bytes + chunk_header_bytes + 13 + checksum_bytes;

constexpr std::string_view xmp_keyword = "XML:com.adobe.xmp\0"sv;
/// After the keyword of an iTXt chunk: no compression, language or translated keyword.
constexpr std::string_view plain_text_fields = "\0\0\0\0"sv;

constexpr auto text_chunks = std::to_array<std::string_view>({"tEXt", "zTXt", "iTXt"});
constexpr auto colour_chunks =
    std::to_array<std::string_view>({"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI"});
/// These tell how and when the file was encoded, or are read by libvips.
constexpr auto encoding_chunks = std::to_array<std::string_view>(
    {"IHDR", "PLTE", "IDAT", "tRNS", "hIST", "pHYs", "tIME", "iDOT", "fcTL", "fdAT"});

std::uint32_t crc32(std::string_view bytes) {
  std::uint32_t remainder = 0xffffffff;
  for (const char byte : bytes) {
    remainder ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit)
      remainder = (remainder & 1) != 0 ? remainder >> 1 ^ 0xedb88320 : remainder >> 1;
  }
  return ~remainder;
}

std::string chunk(const std::string& name, const std::string& content) {
  return integer_bytes(content.size(), 4) + name + content +
         integer_bytes(crc32(name + content), checksum_bytes);
}

void read_text(const std::string& name, const std::string& content, Metadata& metadata) {
  if (content.starts_with(xmp_keyword)) {
    const std::string text = content.substr(xmp_keyword.size());
    if (name == "tEXt") {
      metadata.xmp = text;
    } else if (name == "iTXt" && text.starts_with(plain_text_fields)) {
      metadata.xmp = text.substr(plain_text_fields.size());
    } else {
      note_dropped(metadata, "the compressed XMP data");
    }
  } else if (content.starts_with("Raw profile type")) {
    // A copy would keep the old orientation and thumbnail.
    note_dropped(metadata, "the EXIF, IPTC or XMP data in ImageMagick's text chunks");
  } else {
    metadata.png_chunks += chunk(name, content);
  }
}

}  // namespace

Embedded scan_png(ByteSource& file) {
  Embedded found;
  Metadata& metadata = found.metadata;
  bool is_animated = false;
  bool has_frame = false;
  for (std::uint64_t offset = signature_bytes;;) {
    const std::string header = file.read(offset, chunk_header_bytes);
    if (header.size() < chunk_header_bytes) break;
    const std::string name = header.substr(4);
    if (name == "IEND" || !std::ranges::all_of(name, [](unsigned char c) { return std::isalpha(c) != 0; }))
      break;
    const std::uint64_t size = integer_at(header, 0, 4);
    const auto content = [&] { return file.read(offset + chunk_header_bytes, size); };
    const auto is_among = [&](const auto& names) { return std::ranges::contains(names, name); };

    if (name == "eXIf") {
      metadata.exif = content();
      if (metadata.exif.starts_with("Exif")) metadata.exif.erase(0, "Exif\0\0"sv.size());
    } else if (name == "iCCP") {
      found.has_icc_profile = true;
    } else if (name == "acTL") {
      found.frames = integer_at(content(), 0, 4);
      is_animated = true;
    } else if (name == "fcTL") {
      has_frame = true;
    } else if (name == "IDAT") {
      // An image that precedes the first frame is not counted in the animation.
      if (is_animated && !std::exchange(has_frame, true)) ++found.frames;
    } else if (is_among(text_chunks)) {
      read_text(name, content(), metadata);
    } else if (is_among(colour_chunks)) {
      metadata.png_chunks += chunk(name, content());
    } else if (!is_among(encoding_chunks)) {
      note_dropped(metadata, "the PNG chunk " + name);
    }
    offset += chunk_header_bytes + size + checksum_bytes;
  }
  return found;
}

void embed_in_png(std::ostream& stream, std::string_view encoded, Metadata& metadata) {
  stream << encoded.substr(0, image_header_end) << std::exchange(metadata.png_chunks, {});
  if (!metadata.exif.empty()) stream << chunk("eXIf", std::exchange(metadata.exif, {}));
  if (!metadata.xmp.empty()) {
    stream << chunk("iTXt",
                    std::string(xmp_keyword).append(plain_text_fields) + std::exchange(metadata.xmp, {}));
  }
  stream << encoded.substr(image_header_end);
}

}  // namespace vergence::io
