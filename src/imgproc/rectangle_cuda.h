// Shares a rectangle of pixels among a block's threads, in chunks.
#pragma once

#include <cstdint>

#include "core/rounding.h"
#include "imgproc/chunks_cuda.h"

namespace vergence::gpu {

struct Rectangle {
  const std::byte* first;
  std::int64_t stride;
  /// Chunks are cut where these rows are aligned. They are the output's, if there is one.
  const std::byte* anchor;
  std::int64_t anchor_stride;
  std::uint32_t row_bytes;
  std::uint32_t rows;
};

/// A chunk that starts `offset` bytes into its row. The bytes from `from` to below `to` are in the rectangle.
struct Piece {
  std::uint32_t row;
  std::int64_t offset;
  int from;
  int to;
};

/// Calls `use(chunk, piece)` for one of `parts` of the rectangle, with `Depth` loads in flight in each
/// thread. `meanwhile` runs once, in every thread, after the first loads have been sent.
template <int Depth, class Meanwhile, class Use>
VG_INLINE void for_each_piece(const Rectangle& area, const Bounds& bounds, std::uint32_t part,
                              std::uint32_t parts, const Meanwhile& meanwhile, const Use& use) {
  const int worst_lead = area.anchor_stride % chunk_bytes == 0 ? misalignment(area.anchor) : chunk_bytes - 1;
  const std::uint32_t slots = ::max(divide_up(area.row_bytes + worst_lead, chunk_bytes), 1U);
  const std::uint32_t all = area.row_bytes == 0 ? 0 : slots * area.rows;
  const std::uint32_t share = divide_up(all, parts);
  const std::uint32_t end = ::min(all, (part + 1) * share);
  const auto piece_at = [&](std::uint32_t index) {
    const std::uint32_t row = index / slots;
    const std::uint32_t start = (index - row * slots) * chunk_bytes;
    const std::uint32_t lead = misalignment(area.anchor + row * area.anchor_stride);
    const std::uint32_t stop = index < end ? ::min(area.row_bytes + lead, start + chunk_bytes) : 0;
    return Piece{row, std::int64_t{start} - lead, start == 0 ? static_cast<int>(lead) : 0,
                 stop > start ? static_cast<int>(stop - start) : 0};
  };
  const auto address_of = [&](const Piece& piece) {
    return area.first + piece.row * area.stride + piece.offset;
  };

  Piece pieces[Depth];
  Window windows[Depth];
  const auto load = [&](int i, std::uint32_t index) {
    pieces[i] = piece_at(index);
    windows[i] = load_window(address_of(pieces[i]), pieces[i].from, pieces[i].to, bounds);
  };
  std::uint32_t index = part * share + threadIdx.x;
  VG_UNROLL
  for (int i = 0; i < Depth; ++i) load(i, index + i * blockDim.x);
  meanwhile();
  for (; index < end; index += Depth * blockDim.x) {
    VG_UNROLL
    for (int i = 0; i < Depth; ++i) {
      const Piece piece = pieces[i];
      const Chunk chunk = windows[i].cut(misalignment(address_of(piece)));
      load(i, index + (Depth + i) * blockDim.x);
      if (piece.from < piece.to) use(chunk, piece);
    }
  }
}

/// Calls `use(value)` for the elements of a piece that are in the rectangle.
template <class T, class Use>
VG_INLINE void for_each_element(const Chunk& chunk, const Piece& piece, const Use& use) {
  const unsigned inside = (1U << piece.to) - (1U << piece.from);
  VG_UNROLL
  for (int i = 0; i < Elements<T>::size; ++i) {
    if ((inside >> (i * sizeof(T)) & 1) != 0) use(Elements<T>::get(chunk, i));
  }
}

}  // namespace vergence::gpu
