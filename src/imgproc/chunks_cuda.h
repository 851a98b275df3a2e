// Moves bytes at any address with the aligned 16-byte accesses that a GPU needs to reach its bandwidth.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/axes.h"
#include "core/portable.h"

namespace vergence::gpu {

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

static __device__ __noinline__ Chunk load_with_care(const Chunk* chunk, Bounds bounds) {
  const auto* address = reinterpret_cast<const std::byte*>(chunk);
  if (address >= bounds.begin && address + chunk_bytes <= bounds.end) return *chunk;
  std::uint32_t words[4] = {};
  VG_UNROLL
  for (int i = 0; i < chunk_bytes; ++i) {
    const bool is_inside = address + i >= bounds.begin && address + i < bounds.end;
    words[i / 4] |= (is_inside ? static_cast<std::uint32_t>(address[i]) : 0) << (i % 4 * 8);
  }
  return {words[0], words[1], words[2], words[3]};
}

/// Also brings the 256 bytes around it into the second cache, for the blocks that read them.
VG_INLINE Chunk load_for_neighbours(const Chunk* address) {
#if __CUDA_ARCH__ >= 800
  Chunk chunk;
  asm volatile("ld.global.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(chunk.x), "=r"(chunk.y), "=r"(chunk.z), "=r"(chunk.w)
               : "l"(address));
  return chunk;
#else
  return *address;
#endif
}

/// Reads 16 bytes at any address, of which those from `from` to below `to` are wanted and within the bounds.
struct WindowReader {
  VG_INLINE WindowReader(const std::byte* address, int from, int to)
      : first(reinterpret_cast<const Chunk*>(address - misalignment(address))),
        wants_low(misalignment(address) + from < chunk_bytes && from < to),
        wants_high(misalignment(address) + to > chunk_bytes) {}

  /// A chunk that is not wanted keeps what it held.
  template <bool ForNeighbours = false>
  VG_INLINE void load(Window& window, bool is_clear_of_edges, const Bounds& bounds) const {
    if (is_clear_of_edges) {
      if (wants_low) window.low = ForNeighbours ? load_for_neighbours(first) : first[0];
      if (wants_high) window.high = first[1];
    } else {
      if (wants_low) window.low = load_with_care(first, bounds);
      if (wants_high) window.high = load_with_care(first + 1, bounds);
    }
  }

  const Chunk* first;
  bool wants_low;
  bool wants_high;
};

template <bool ForNeighbours = false>
VG_INLINE Window load_window(const std::byte* address, int bytes, bool is_clear_of_edges,
                             const Bounds& bounds) {
  Window window{};
  WindowReader(address, 0, bytes).load<ForNeighbours>(window, is_clear_of_edges, bounds);
  return window;
}

/// Stores the bytes from `from` to below `to` of a chunk that belongs at the aligned `address`.
VG_INLINE void store_part(Chunk chunk, std::byte* address, int from, int to) {
  if (to - from == chunk_bytes) {
    *reinterpret_cast<Chunk*>(address) = chunk;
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
