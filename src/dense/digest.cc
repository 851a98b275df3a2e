#include "dense/digest.h"

#include <fmt/core.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <ostream>
#include <vector>

#include "io/binary_file.h"

namespace vergence::reconstruction {
namespace {

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(&state_); }

  void add(const void* bytes, std::size_t count) { XXH3_128bits_update(&state_, bytes, count); }
  void add(std::string_view text) { add(text.data(), text.size()); }

  Digest digest() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  XXH3_state_t state_{};
};

/// Passes bytes on to a stream, whose own state tells of a failure.
class HashingBuffer final : public std::streambuf {
 public:
  HashingBuffer(std::ostream& target, Hasher& hasher) : target_(target), hasher_(hasher) {}

 protected:
  std::streamsize xsputn(const char* bytes, std::streamsize count) override {
    hasher_.add(bytes, count);
    return target_.write(bytes, count) ? count : 0;
  }

  int_type overflow(int_type value) override {
    const char byte = traits_type::to_char_type(value);
    return xsputn(&byte, 1) == 1 ? value : traits_type::eof();
  }

 private:
  std::ostream& target_;
  Hasher& hasher_;
};

}  // namespace

Digest digest_of_text(std::string_view text) {
  Hasher hasher;
  hasher.add(text);
  return hasher.digest();
}

Digest digest_of_image(const AnyImage& image) {
  Hasher hasher;
  hasher.add(fmt::format("{} {}\n", to_string(image.shape()), to_string(image.type())));
  hasher.add(image.view().data, image.height() * image.pitch());
  return hasher.digest();
}

Digest digest_of_file(const std::filesystem::path& path) {
  constexpr std::uint64_t chunk_bytes = 1 << 18;
  io::BinaryReader file(path);
  Hasher hasher;
  std::vector<std::byte> chunk;
  while (file.remaining() > 0) {
    chunk.resize(std::min(file.remaining(), chunk_bytes));
    file.read(chunk);
    hasher.add(chunk.data(), chunk.size());
  }
  return hasher.digest();
}

Digest write_digested(std::ostream& stream, const std::function<void(std::ostream&)>& write_content) {
  Hasher hasher;
  HashingBuffer buffer(stream, hasher);
  std::ostream hashing(&buffer);
  write_content(hashing);
  return hasher.digest();
}

}  // namespace vergence::reconstruction
