// Copies rows with stores that never straddle two cache lines, through the cache or past it.
#if defined(VERGENCE_IMGPROC_STORES_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_IMGPROC_STORES_CPU_H_
#undef VERGENCE_IMGPROC_STORES_CPU_H_
#else
#define VERGENCE_IMGPROC_STORES_CPU_H_
#endif

#include <hwy/cache_control.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/lanes.h"
#include "imgproc/prefetch.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

inline constexpr int vector_bytes = Lanes<std::uint8_t>::size;

/// An output of this size would not stay in the cache. Writing past the cache spares reading each line first.
inline constexpr std::int64_t least_streamed_bytes = 12'000'000;

/// How far the next multiple of `Alignment` is.
template <int Alignment>
VG_INLINE int bytes_to_boundary(const void* address) {
  return static_cast<int>(-reinterpret_cast<std::uintptr_t>(address) % Alignment);
}

/// It also asks for what lies `ahead` bytes from the source.
VG_INLINE void copy_row(const void* source, void* destination, std::int64_t bytes, std::int64_t ahead) {
  using Vector = Lanes<std::uint8_t>;
  if (vector_bytes == 1 || bytes < vector_bytes) {
    std::memcpy(destination, source, bytes);
    return;
  }
  const auto copy_at = [&](std::int64_t i) VG_LAMBDA {
    prefetch_at(source, ahead + i);
    Vector::load(static_cast<const std::uint8_t*>(source) + i)
        .store(static_cast<std::uint8_t*>(destination) + i);
  };
  std::int64_t i = bytes_to_boundary<vector_bytes>(destination);
  if (i > 0) copy_at(0);
  for (; i + vector_bytes <= bytes; i += vector_bytes) copy_at(i);
  if (i < bytes) copy_at(bytes - vector_bytes);
}

/// `to` is the start of a line. Other threads see it after `hwy::FlushStream`.
VG_INLINE void stream_line(const void* from, void* to) {
  using Vector = Lanes<std::uint8_t>;
  for (int i = 0; i < line_bytes; i += vector_bytes) {
    hn::Stream(Vector::load(static_cast<const std::uint8_t*>(from) + i).raw, Vector::Tag(),
               static_cast<std::uint8_t*>(to) + i);
  }
}

/// Whole lines go past the cache, and `lookahead` takes a step with each.
VG_INLINE void stream_row(const void* source, void* destination, std::int64_t bytes, Lookahead& lookahead) {
  const auto* from = static_cast<const std::byte*>(source);
  auto* to = static_cast<std::byte*>(destination);
  const std::int64_t head = std::min<std::int64_t>(bytes_to_boundary<line_bytes>(to), bytes);
  const std::int64_t end = bytes - (bytes - head) % line_bytes;
  if (head > 0) std::memcpy(to, from, head);
  for (std::int64_t i = head; i < end; i += line_bytes) {
    lookahead();
    stream_line(from + i, to + i);
  }
  if (end < bytes) std::memcpy(to + end, from + end, bytes - end);
}

/// Sends pieces of output past the cache. Where one follows another, the line that they share goes whole too.
class Streamer {
 public:
  /// Short pieces let reads and writes overlap. This holds whole pixels of every size.
  static constexpr int most_bytes = 48 * line_bytes;

  Streamer() = default;
  Streamer(const Streamer&) = delete;
  Streamer& operator=(const Streamer&) = delete;
  ~Streamer() {
    write_rest();
    hwy::FlushStream();
  }

  /// Where to put the bytes that belong at `destination`.
  std::byte* begin_piece(std::byte* destination) {
    if (destination != next_) {
      write_rest();
      next_ = destination;
      begin_ = end_ = static_cast<int>(reinterpret_cast<std::uintptr_t>(destination) % line_bytes);
    }
    return buffer_.data() + end_;
  }

  VG_INLINE void end_piece(int bytes, Lookahead lookahead) {
    next_ += bytes;
    end_ += bytes;
    const int whole = end_ / line_bytes * line_bytes;
    if (whole == 0) return;
    stream_row(buffer_.data() + begin_, next_ - (end_ - begin_), whole - begin_, lookahead);
    std::memcpy(buffer_.data(), buffer_.data() + whole, line_bytes);
    begin_ = 0;
    end_ -= whole;
  }

 private:
  void write_rest() {
    if (begin_ < end_) std::memcpy(next_ - (end_ - begin_), buffer_.data() + begin_, end_ - begin_);
  }

  /// Aligned like the destination. The bytes from `begin_` to `end_` wait, and belong just before `next_`.
  alignas(line_bytes) std::array<std::byte, most_bytes + line_bytes> buffer_;
  std::byte* next_ = nullptr;
  int begin_ = 0;
  int end_ = 0;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
