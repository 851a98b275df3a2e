// Asks for memory before it is needed, where a processor would not foresee it.
// GCC drops the call of a function that only prefetches, so all of these are inlined.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace vergence {

inline constexpr int line_bytes = 64;
inline constexpr int rows_ahead = 4;
inline constexpr int bytes_ahead = 2048;

/// Asks for the line `offset` bytes on, which need not exist.
[[gnu::always_inline]] inline void prefetch_at(const void* address, std::int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array.
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) + offset));
}

/// Asks for the start of a row. In a longer one the processor takes over.
template <class T>
[[gnu::always_inline]] inline void prefetch(const T* row, std::int64_t length) {
  const std::int64_t bytes = std::min<std::int64_t>(length * sizeof(T), 1024);
  for (std::int64_t i = 0; i < bytes; i += line_bytes) prefetch_at(row, i);
}

/// Asks for rows a line at a time, into the second cache. Spread over other work, the reads cost little.
class Lookahead {
 public:
  Lookahead(const std::byte* first_row, std::int64_t stride, int rows, int row_bytes)
      : row_(first_row), stride_(stride), rows_(rows), row_bytes_(row_bytes) {}

  [[gnu::always_inline]] void operator()() {
    if (rows_ == 0) return;
    __builtin_prefetch(row_ + offset_, 0, 2);
    offset_ += line_bytes;
    if (offset_ < row_bytes_) return;
    __builtin_prefetch(row_ + row_bytes_ - 1, 0, 2);
    offset_ = 0;
    if (--rows_ > 0) row_ += stride_;
  }

 private:
  const std::byte* row_;
  std::int64_t stride_;
  int rows_;
  int row_bytes_;
  int offset_ = 0;
};

}  // namespace vergence
