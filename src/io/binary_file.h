// Little-endian files that are read or written from start to end.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "vergence/error.h"

namespace vergence::io {

static_assert(std::endian::native == std::endian::little, "values are copied as they lie in memory");

/// Throws an IoError that names the file wherever it ends too soon.
class BinaryReader {
 public:
  explicit BinaryReader(std::filesystem::path path);

  std::uint64_t remaining() const { return remaining_; }

  void read(std::span<std::byte> bytes);
  void skip(std::uint64_t bytes);

  template <class T>
  T next() {
    T value;
    read(std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  /// A number of `things` that the rest of the file has room for, at `least_bytes` each.
  template <class Count = std::uint64_t>
  std::uint64_t count(std::string_view things, std::uint64_t least_bytes) {
    const std::uint64_t claimed = next<Count>();
    if (claimed > remaining_ / least_bytes) throw too_many(claimed, things);
    return claimed;
  }

  /// The bytes before the next `end`, which must come within `longest` bytes.
  std::string text_until(char end, std::size_t longest);

  void expect_end() const;
  IoError damaged(std::string_view detail) const;

 private:
  IoError too_many(std::uint64_t claimed, std::string_view things) const;
  void take(std::uint64_t bytes);

  std::filesystem::path path_;
  std::filebuf file_;
  std::uint64_t remaining_ = 0;
};

/// Gathers small values into large writes, the last of them when it is destroyed.
class BinaryWriter {
 public:
  explicit BinaryWriter(std::ostream& stream) : stream_(stream) {}
  BinaryWriter(const BinaryWriter&) = delete;
  BinaryWriter& operator=(const BinaryWriter&) = delete;
  BinaryWriter(BinaryWriter&&) = delete;
  BinaryWriter& operator=(BinaryWriter&&) = delete;
  ~BinaryWriter() { flush(); }

  template <class... Values>
  void put(const Values&... values) {
    constexpr std::size_t bytes = (sizeof(Values) + ...);
    if (used_ + bytes > buffer_.size()) flush();
    char* place = buffer_.data() + used_;
    used_ += bytes;
    ((std::memcpy(place, &values, sizeof(Values)), place += sizeof(Values)), ...);
  }

 private:
  void flush() {
    stream_.write(buffer_.data(), static_cast<std::streamsize>(used_));
    used_ = 0;
  }

  std::ostream& stream_;
  std::vector<char> buffer_ = std::vector<char>(std::size_t{1} << 20);
  std::size_t used_ = 0;
};

}  // namespace vergence::io
