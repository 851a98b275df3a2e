#include "io/binary_file.h"

#include "io/file_error.h"

namespace vergence::io {

BinaryReader::BinaryReader(std::filesystem::path path) : path_(std::move(path)) {
  std::error_code error;
  remaining_ = std::filesystem::file_size(path_, error);
  if (error) throw read_error(path_, error);
  if (file_.open(path_, std::ios::in | std::ios::binary) == nullptr) throw read_error(path_, system_cause());
}

void BinaryReader::take(std::uint64_t bytes) {
  if (bytes > remaining_) throw damaged("it ends too soon");
  remaining_ -= bytes;
}

void BinaryReader::read(std::span<std::byte> bytes) {
  take(bytes.size());
  if (file_.sgetn(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes)) != std::ssize(bytes)) {
    throw read_error(path_, "the file changed while it was read");
  }
}

void BinaryReader::skip(std::uint64_t bytes) {
  take(bytes);
  file_.pubseekoff(static_cast<std::streamoff>(bytes), std::ios::cur);
}

std::string BinaryReader::text_until(char end, std::size_t longest) {
  std::string text;
  for (char letter = next<char>(); letter != end; letter = next<char>()) {
    if (text.size() == longest) throw damaged(fmt::format("a text in it has more than {} bytes", longest));
    text += letter;
  }
  return text;
}

void BinaryReader::expect_end() const {
  if (remaining_ > 0) throw damaged(fmt::format("{} bytes follow what it claims to hold", remaining_));
}

IoError BinaryReader::damaged(std::string_view detail) const {
  return read_error(path_, fmt::format("the file is cut off or damaged: {}", detail));
}

IoError BinaryReader::too_many(std::uint64_t claimed, std::string_view things) const {
  return damaged(fmt::format("it claims {} {}, but only {} bytes follow", claimed, things, remaining_));
}

}  // namespace vergence::io
