// Moves bytes at any address with the aligned 16-byte accesses that a GPU needs to reach its bandwidth.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/axes.h"
#include "core/portable.h"

namespace vergence::gpu {

inline int env(const char* n, int d) { return std::getenv(n) ? std::atoi(std::getenv(n)) : d; }
using Chunk = uint4;
inline constexpr int chunk_bytes = sizeof(Chunk);

VG_INLINE int misalignment(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) % chunk_bytes;
}

/// From a view's first byte to its last. A chunk at either end may reach out of the allocation.
struct Bounds {
  explicit Bounds(const ImageView& view) : begin(view.data), end(view.data + element_size(view.type)) {
    for (const Axis& axis : axes_of(view)) (axis.stride < 0 ? begin : end) += axis.stride * (axis.extent - 1);
  }

  void include(const Bounds& other) {
    begin = std::min(begin, other.begin);
    end = std::max(end, other.end);
  }

  /// Whether both chunks that 16 bytes could lie in are inside.
  VG_INLINE bool holds_window(const std::byte* address) const {
    const std::byte* first = address - misalignment(address);
    return first >= begin && first + 2 * chunk_bytes <= end;
  }

  const std::byte* begin;
  const std::byte* end;
};

/// The two aligned chunks that 16 bytes lie in. Loading and cutting are apart, so that loads can overlap.
struct Window {
  Chunk low;
  Chunk high;

  /// The 16 bytes from `offset` on.
  VG_INLINE Chunk cut(int offset) const {
    if (offset == 0) return low;
    std::uint32_t words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    VG_UNROLL
    for (int i = 0; i < 6; ++i) words[i] = (offset & 8) != 0 ? words[i + 2] : words[i];
    VG_UNROLL
    for (int i = 0; i < 5; ++i) words[i] = (offset & 4) != 0 ? words[i + 1] : words[i];
    const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * offset); };
    return {word(0), word(1), word(2), word(3)};
  }
};

static __device__ __noinline__ Chunk load_at_edge(const std::byte* address, Bounds bounds) {
  std::uint32_t words[4] = {};
  VG_UNROLL
  for (int i = 0; i < chunk_bytes; ++i) {
    const bool is_inside = address + i >= bounds.begin && address + i < bounds.end;
    words[i / 4] |= (is_inside ? static_cast<std::uint32_t>(address[i]) : 0) << (i % 4 * 8);
  }
  return {words[0], words[1], words[2], words[3]};
}

/// Of the 16 bytes at `address`, those from `from` to below `to` are wanted, and are within the bounds.
VG_INLINE Window load_window(const std::byte* address, int from, int to, bool is_known_inside,
                             const Bounds& bounds) {
  const int offset = misalignment(address);
  const std::byte* first = address - offset;
  const bool wants_low = offset + from < chunk_bytes && from < to;
  const bool wants_high = offset + to > chunk_bytes;
  Window window{};
  if (is_known_inside || bounds.holds_window(address)) {
    if (wants_low) window.low = reinterpret_cast<const Chunk*>(first)[0];
    if (wants_high) window.high = reinterpret_cast<const Chunk*>(first)[1];
  } else {
    if (wants_low) window.low = load_at_edge(first, bounds);
    if (wants_high) window.high = load_at_edge(first + chunk_bytes, bounds);
  }
  return window;
}

/// Stores the bytes from `from` to below `to` of a chunk that belongs at the aligned `address`.
VG_INLINE void store_part(Chunk chunk, std::byte* address, int from, int to) {
  if (to - from == chunk_bytes) {
    __stwb(reinterpret_cast<Chunk*>(address), chunk);  // A plain store might be split to match the others.
    return;
  }
  const auto word_at = [&](int at) {
    return at < 8 ? (at < 4 ? chunk.x : chunk.y) : (at < 12 ? chunk.z : chunk.w);
  };
  const auto store = [&]<class Piece>(Piece /*type*/, int at) {
    *reinterpret_cast<Piece*>(address + at) = static_cast<Piece>(word_at(at) >> (at % 4 * 8));
    from += sizeof(Piece);
  };
  // Pieces grow while that aligns the start, and then shrink to fit the end.
  if ((from & 1) != 0 && from < to) store(std::uint8_t(), from);
  if ((from & 2) != 0 && from + 2 <= to) store(std::uint16_t(), from);
  while (from + 4 <= to) store(std::uint32_t(), from);
  if (from + 2 <= to) store(std::uint16_t(), from);
  if (from < to) store(std::uint8_t(), from);
}

/// A chunk as elements.
template <class T>
struct Elements {
  static constexpr int size = chunk_bytes / sizeof(T);

  VG_INLINE static T get(const Chunk& chunk, int index) {
    const int word = index * sizeof(T) / 4;
    const std::uint32_t bits = (word == 0 ? chunk.x : word == 1 ? chunk.y : word == 2 ? chunk.z : chunk.w);
    if constexpr (sizeof(T) == 4) {
      return __uint_as_float(bits);
    } else {
      return static_cast<T>(sizeof(T) == 1 ? __byte_perm(bits, 0, 0x4440 + index % 4)
                                           : bits >> (index % 2 * 16));
    }
  }

  /// From values that may have anything in their upper bits.
  template <class Value>
  VG_INLINE static Chunk pack(const Value (&values)[size]) {
    const auto word = [&](int i) -> std::uint32_t {
      if constexpr (sizeof(T) == 4) {
        return __float_as_uint(values[i]);
      } else if constexpr (sizeof(T) == 2) {
        return __byte_perm(values[2 * i], values[2 * i + 1], 0x5410);
      } else {
        return __byte_perm(__byte_perm(values[4 * i], values[4 * i + 1], 0x40),
                           __byte_perm(values[4 * i + 2], values[4 * i + 3], 0x40), 0x5410);
      }
    };
    return {word(0), word(1), word(2), word(3)};
  }
};

}  // namespace vergence::gpu
