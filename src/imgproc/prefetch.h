// A processor does not foresee the jump from one short row of a tile to the next.
#pragma once

#include <algorithm>
#include <cstdint>

namespace vergence {

inline constexpr int rows_ahead = 4;

/// Asks for the start of a row. In a longer one the processor takes over.
template <class T>
inline void prefetch(const T* row, std::int64_t length) {
  const std::int64_t bytes = std::min<std::int64_t>(length * sizeof(T), 1024);
  for (std::int64_t i = 0; i < bytes; i += 64) __builtin_prefetch(reinterpret_cast<const char*>(row) + i);
}

}  // namespace vergence
