// Moves raw bytes to and from a context's memory.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "vergence/image.h"

namespace vergence::test {

using Bytes = std::vector<std::uint8_t>;

inline Bytes random_bytes(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Bytes bytes(count);
  for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

/// A buffer as one row of u8.
inline MutableImageView row_of(const Buffer& buffer) {
  return view_of(static_cast<std::uint8_t*>(buffer.data()), {static_cast<std::int64_t>(buffer.size()), 1},
                 buffer.device());
}

inline void write(Context& context, const Bytes& bytes, const Buffer& buffer) {
  copy(context, view_of(bytes.data(), {std::ssize(bytes), 1}), row_of(buffer));
}

inline Buffer buffer_with(Context& context, const Bytes& bytes, Memory memory = Memory::device) {
  Buffer buffer = context.allocate(bytes.size(), memory);
  write(context, bytes, buffer);
  return buffer;
}

inline Bytes read(Context& context, const Buffer& buffer) {
  Bytes bytes(buffer.size());
  copy(context, row_of(buffer), view_of(bytes.data(), {std::ssize(bytes), 1}));
  return bytes;
}

}  // namespace vergence::test
