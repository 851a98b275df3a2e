// Copies rows with stores that never straddle two cache lines, through the cache or past it.
#if defined(VERGENCE_IMGPROC_STORES_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_IMGPROC_STORES_CPU_H_
#undef VERGENCE_IMGPROC_STORES_CPU_H_
#else
#define VERGENCE_IMGPROC_STORES_CPU_H_
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/lanes.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

inline constexpr int line_bytes = 64;
inline constexpr int vector_bytes = Lanes<std::uint8_t>::size;

/// An output of this size would not stay in the cache. Writing past the cache spares reading each line first.
inline constexpr std::int64_t least_streamed_bytes = 8'000'000;

/// How far the next multiple of `Alignment` is.
template <int Alignment>
VG_INLINE int bytes_to_boundary(const void* address) {
  return static_cast<int>(-reinterpret_cast<std::uintptr_t>(address) % Alignment);
}

VG_INLINE void copy_row(const void* source, void* destination, std::int64_t bytes) {
  using Vector = Lanes<std::uint8_t>;
  if (vector_bytes == 1 || bytes < vector_bytes) {
    std::memcpy(destination, source, bytes);
    return;
  }
  const auto copy_at = [&](std::int64_t i) VG_LAMBDA {
    Vector::load(static_cast<const std::uint8_t*>(source) + i)
        .store(static_cast<std::uint8_t*>(destination) + i);
  };
  std::int64_t i = bytes_to_boundary<vector_bytes>(destination);
  if (i > 0) copy_at(0);
  for (; i + vector_bytes <= bytes; i += vector_bytes) copy_at(i);
  if (i < bytes) copy_at(bytes - vector_bytes);
}

/// Whole lines go past the cache. Other threads see them after `hwy::FlushStream`.
VG_INLINE void stream_row(const void* source, void* destination, std::int64_t bytes) {
  const auto* from = static_cast<const std::uint8_t*>(source);
  auto* to = static_cast<std::uint8_t*>(destination);
  const std::int64_t head = std::min<std::int64_t>(bytes_to_boundary<line_bytes>(to), bytes);
  const std::int64_t end = bytes - (bytes - head) % line_bytes;
  if (head > 0) std::memcpy(to, from, head);
  for (std::int64_t i = head; i < end; i += vector_bytes) {
    hn::Stream(Lanes<std::uint8_t>::load(from + i).raw, Lanes<std::uint8_t>::Tag(), to + i);
  }
  if (end < bytes) std::memcpy(to + end, from + end, bytes - end);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
