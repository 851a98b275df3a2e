// Small TIFF and PNG files, built byte by byte.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace vergence::test::handmade {

using namespace std::string_literals;

enum TiffTag : std::uint16_t {
  subfile_type = 254,
  width = 256,
  height = 257,
  bits = 258,
  photometric = 262,
  strip_offset = 273,
  orientation = 274,
  samples = 277,
  rows_per_strip = 278,
  strip_bytes = 279,
  extra_samples = 338,
  sample_format = 339,
  geo_keys = 34735,
};

/// A little-endian TIFF with one strip, made without a codec so that it is an independent witness.
inline std::string tiff(std::map<TiffTag, std::size_t> tags, const std::string& strip, int pages = 1) {
  tags.insert({{bits, 8}, {photometric, 1}, {strip_offset, 8}, {strip_bytes, strip.size()}});
  std::string file = "II*\0"s;
  const auto append = [&](std::size_t value, int size) {
    for (int byte = 0; byte < size; ++byte) file += static_cast<char>(value >> (8 * byte));
  };
  append(8 + strip.size(), 4);
  file += strip;
  for (int page = 1; page <= pages; ++page) {
    append(tags.size(), 2);
    for (const auto& [tag, value] : tags) {
      append(tag, 2);
      append(4, 2);  // A 32-bit field,
      append(1, 4);  // of one value.
      append(value, 4);
    }
    append(page == pages ? 0 : file.size() + 4, 4);
  }
  return file;
}

/// A grey TIFF of one row, with a description. `data` is that row and whatever follows it.
inline std::string described_tiff(std::size_t columns, const std::string& data, const std::string& text) {
  std::string file =
      tiff({{width, columns}, {height, 1}, {strip_bytes, columns}, {TiffTag{270}, 8 + data.size()}},
           data + text + '\0');
  const std::string as_text = "\2\0"s + static_cast<char>(text.size() + 1);
  return file.replace(file.rfind("\x0e\1\4\0\1"s) + 2, as_text.size(), as_text);
}

inline std::uint32_t png_checksum(std::string_view bytes) {
  std::uint32_t remainder = 0xffffffff;
  for (const char byte : bytes) {
    remainder ^= static_cast<std::uint8_t>(byte);
    for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ ((remainder & 1) * 0xedb88320);
  }
  return ~remainder;
}

inline std::string big_endian(std::uint32_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

inline std::string png_chunk(const std::string& name, const std::string& content) {
  return big_endian(static_cast<std::uint32_t>(content.size())) + name + content +
         big_endian(png_checksum(name + content));
}

/// A PNG whose one row, of one byte, is stored without compression.
inline std::string png(std::uint32_t columns, std::uint32_t rows, char depth, char colour_type,
                       std::uint8_t row, const std::string& more_chunks = "") {
  const std::string deflated = "\x78\1\1\2\0\xfd\xff\0"s + static_cast<char>(row) +
                               big_endian((row + 2U) << 16 | (row + 1U));  // Adler-32
  return "\x89PNG\r\n\x1a\n" +
         png_chunk("IHDR", big_endian(columns) + big_endian(rows) + depth + colour_type + "\0\0\0"s) +
         more_chunks + png_chunk("IDAT", deflated) + png_chunk("IEND", "");
}

}  // namespace vergence::test::handmade
