#pragma once

// Bounds-checked access to the bytes of a file, and the integers in them.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace vergence::io {

/// A file or a piece of memory, read at any offset.
class ByteSource {
 public:
  /// The memory must outlive the source.
  static ByteSource of_memory(std::string_view memory) {
    ByteSource source;
    source.memory_ = memory;
    source.size_ = memory.size();
    return source;
  }

  /// A file that cannot be opened is empty.
  static ByteSource of_file(const std::filesystem::path& path) {
    ByteSource source;
    source.file_.pubsetbuf(nullptr, 0);  // Reads are small and far apart.
    source.file_.open(path, std::ios::in | std::ios::binary);
    source.size_ = std::max<std::streamoff>(source.file_.pubseekoff(0, std::ios::end), 0);
    return source;
  }

  std::uint64_t size() const { return size_; }

  /// Fewer than `count` bytes where the source ends sooner.
  std::string read(std::uint64_t offset, std::uint64_t count) {
    if (offset >= size_) return {};
    if (!file_.is_open()) return std::string(memory_.substr(offset, count));
    std::string bytes(std::min(count, size_ - offset), '\0');
    file_.pubseekpos(static_cast<std::streamoff>(offset));
    bytes.resize(file_.sgetn(bytes.data(), std::ssize(bytes)));
    return bytes;
  }

 private:
  std::filebuf file_;
  std::string_view memory_;
  std::uint64_t size_ = 0;
};

/// The integer in the `size` bytes at `offset`, or 0 if they are not all there.
inline std::uint64_t integer_at(std::string_view bytes, std::size_t offset, std::size_t size,
                                std::endian order = std::endian::big) {
  if (offset + size > bytes.size()) return 0;
  std::uint64_t value = 0;
  for (std::size_t place = 0; place < size; ++place) {
    const std::size_t index = order == std::endian::big ? place : size - 1 - place;
    value = value << 8 | static_cast<std::uint8_t>(bytes[offset + index]);
  }
  return value;
}

inline std::string integer_bytes(std::uint64_t value, std::size_t size,
                                 std::endian order = std::endian::big) {
  std::string bytes;
  for (; bytes.size() < size; value >>= 8) bytes += static_cast<char>(value);
  if (order == std::endian::big) std::ranges::reverse(bytes);
  return bytes;
}

}  // namespace vergence::io
