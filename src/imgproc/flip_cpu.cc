// Mirrors and transposes on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/flip_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/lanes.h"
#include "core/parallel_for.h"
#include "core/rounding.h"
#include "imgproc/flip_stages.h"
#include "imgproc/shuffles_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using flip_stages::Job;
using flip_stages::Move;

/// Less than this is not worth waking a thread for.
constexpr std::int64_t bytes_per_task = std::int64_t{512} << 10;

/// The longest piece of a row that one step moves. It is a multiple of every pixel size.
constexpr std::int64_t piece_bytes = 96 * 256;

using RowMover = void (*)(const std::byte* source, std::byte* destination, std::int64_t pixels);

void copy_row(const std::byte* source, std::byte* destination, std::int64_t bytes) {
  std::memcpy(destination, source, bytes);
}

void move_rows(const Context& context, const Job& job, RowMover move_row) {
  const std::int64_t piece = std::min(job.width, piece_bytes / job.pixel_bytes);
  const std::int64_t pieces = divide_up(job.width, piece);
  const auto move_piece = [&](const std::byte* source, std::byte* destination, std::int64_t x) {
    const std::int64_t pixels = std::min(piece, job.width - x);
    source += (job.move == Move::mirror ? job.width - x - pixels : x) * job.pixel_bytes;
    destination += x * job.pixel_bytes;
    if (!job.exchange) return move_row(source, destination, pixels);
    alignas(64) std::array<std::byte, piece_bytes> kept;
    copy_row(destination, kept.data(), pixels * job.pixel_bytes);
    move_row(source, destination, pixels);
    move_row(kept.data(), const_cast<std::byte*>(source), pixels);
  };
  const auto move_some = [&](std::int64_t begin, std::int64_t end) {
    std::int64_t x = begin % pieces * piece;
    std::int64_t y = begin / pieces % job.height;
    std::int64_t plane = begin / pieces / job.height;
    for (std::int64_t step = begin; step < end; ++step) {
      move_piece(job.source.row(plane, y), job.destination.row(plane, y), x);
      if ((x += piece) < job.width) continue;
      x = 0;
      if (++y < job.height) continue;
      y = 0;
      ++plane;
    }
  };
  parallel_for(context, job.planes * job.height * pieces, move_some,
               bytes_per_task / (piece * job.pixel_bytes));
}

using TileTransposer = void (*)(const Tile& tile);

void transpose_tiles(const Context& context, const Job& job, TileTransposer transposer) {
  const std::int64_t tile_width = std::atoi(std::getenv("TW") ? std::getenv("TW") : "128");
  const std::int64_t tile_height = std::atoi(std::getenv("TH") ? std::getenv("TH") : "128");
  // The last tile each way takes the remainder, so that none is too narrow for vectors.
  const std::int64_t across = std::max<std::int64_t>(job.width / tile_width, 1);
  const std::int64_t down = std::max<std::int64_t>(job.height / tile_height, 1);
  const auto transpose_some = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t column = index % across;
      const std::int64_t row = index / across % down;
      const std::int64_t plane = index / across / down;
      const std::int64_t x = column * tile_width;
      const std::int64_t y = row * tile_height;
      transposer({job.source.row(plane, x) + y * job.pixel_bytes, job.source.strides.row,
                  job.destination.row(plane, y) + x * job.pixel_bytes, job.destination.strides.row,
                  static_cast<int>(column + 1 < across ? tile_width : job.width - x),
                  static_cast<int>(row + 1 < down ? tile_height : job.height - y)});
    }
  };
  const std::int64_t tile_bytes = job.width * job.height * job.pixel_bytes / (across * down);
  parallel_for(context, job.planes * down * across, transpose_some, bytes_per_task / tile_bytes);
}

void run_flip(const Context& context, const Job& job) {
  if (job.move == Move::copy) return move_rows(context, job, copy_row);
  flip_stages::with_pixel_size(job.pixel_bytes, [&](auto size) HWY_ATTR {
    if (job.move == Move::mirror) return move_rows(context, job, mirror_row<size()>);
    transpose_tiles(context, job, transpose_tile<size()>);
  });
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(run_flip);

template <>
void flip_stages::Backend<Device::Kind::cpu>::run(const Context& context, const Job& job) {
  HWY_DYNAMIC_DISPATCH(run_flip)(context, job);
}

}  // namespace vergence
#endif
