// Shares a rectangle of pixels among threads. Each takes a column that is one chunk wide, in every `sweep`th
// row, so whatever depends on the column is worked out once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/rounding.h"
#include "imgproc/chunks_cuda.h"

namespace vergence::gpu {

/// How rectangles up to some size are shared out.
struct Sweeping {
  /// Columns are cut where the rows of `anchor` are aligned. About `threads` are to share a rectangle.
  Sweeping(const ImageView& source, const ImageView& anchor, std::int64_t width, std::int64_t height,
           std::int64_t threads, bool starts_aligned = false)
      : bounds(source), stride(source.strides.row), anchor_stride(anchor.strides.row) {
    // A thread's rows are aligned alike.
    const std::int64_t period = chunk_bytes / std::gcd<std::int64_t>(stride | anchor_stride, chunk_bytes);
    const std::int64_t bytes = width * element_size(source.type);
    const std::int64_t columns = divide_up(bytes + (starts_aligned ? 0 : chunk_bytes - 1), chunk_bytes);
    sweep = std::clamp(threads / columns / period * period, period, round_up(height, period));
    tasks = columns * std::min<std::int64_t>(sweep, height);
  }

  Bounds bounds;
  std::int64_t stride;
  std::int64_t anchor_stride;
  std::uint32_t sweep;
  std::int64_t tasks;  ///< At most.
};

/// One thread's part of a rectangle.
struct Column {
  VG_INLINE Column(const Sweeping& sweeping, const std::byte* source, const std::byte* anchor,
                   std::uint32_t row_bytes, int height, std::uint32_t task)
      : sweep(sweeping.sweep), step(sweeping.stride * sweeping.sweep >> 4) {
    const int worst_lead = sweeping.anchor_stride % chunk_bytes == 0 ? misalignment(anchor) : chunk_bytes - 1;
    const std::uint32_t columns = ::max(divide_up(row_bytes + worst_lead, chunk_bytes), 1U);
    const std::uint32_t row = task / columns;
    const std::uint32_t start = (task - row * columns) * chunk_bytes;
    const int lead = misalignment(anchor + row * sweeping.anchor_stride);
    offset = std::int64_t{start} - lead;
    from = start == 0 ? lead : 0;
    to = ::min(row_bytes + lead - ::min(start, row_bytes + lead), std::uint32_t{chunk_bytes});
    top = static_cast<int>(row);
    bottom = row < sweeping.sweep && from < to ? height : 0;
    first = source + row * sweeping.stride + offset;
    const std::byte* last = first + (height - 1 - top) * sweeping.stride;
    is_clear_of_edges = sweeping.bounds.holds_window(first) && sweeping.bounds.holds_window(last);
  }

  /// Calls `use(chunk, row)`, with `Depth` loads in flight. `meanwhile` runs after the first have been sent.
  template <int Depth, class Meanwhile, class Use>
  VG_INLINE void for_each_chunk(const Bounds& bounds, const Meanwhile& meanwhile, const Use& use) const {
    Window windows[Depth] = {};
    WindowReader reader(first, from, to);
    const auto load_next = [&](Window& window, int row) {
      if (row < bottom) reader.load(window, is_clear_of_edges, bounds);
      reader.first += step;
    };
    VG_UNROLL
    for (int i = 0; i < Depth; ++i) load_next(windows[i], top + i * sweep);
    meanwhile();
    for (int row = top; row < bottom;) {
      VG_UNROLL
      for (int i = 0; i < Depth; ++i, row += sweep) {
        const Chunk chunk = windows[i].cut(misalignment(first));
        load_next(windows[i], row + Depth * sweep);
        if (i == 0 || row < bottom) use(chunk, row);
      }
    }
  }

  /// Ones in the bytes that are in the rectangle.
  VG_INLINE Chunk mask() const {
    const auto below = [](int bytes) { return __funnelshift_lc(~0U, 0, 8 * ::max(bytes, 0)); };
    const auto word = [&](int i) { return below(to - 4 * i) & ~below(from - 4 * i); };
    return {word(0), word(1), word(2), word(3)};
  }

  int sweep;
  std::int64_t step;  ///< In chunks.
  int top;
  int bottom;
  /// The chunk starts `offset` bytes into its rows. Its bytes from `from` to below `to` are in the rectangle.
  std::int64_t offset;
  int from;
  int to;
  const std::byte* first;
  bool is_clear_of_edges;
};

}  // namespace vergence::gpu
