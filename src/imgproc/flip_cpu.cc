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

/// An exchange passes through a buffer of this size, which is a multiple of every pixel's.
constexpr std::int64_t buffer_bytes = 96 * 128;

using TileMover = void (*)(const Tile& tile);

void copy_tile(const Tile& tile) {
  for (int y = 0; y < tile.height; ++y) {
    std::memcpy(tile.destination + y * tile.destination_stride, tile.source + y * tile.source_stride,
                tile.width);
  }
}

void exchange_tile(const Tile& tile, int pixel_bytes, TileMover move) {
  alignas(64) std::array<std::byte, buffer_bytes> kept;
  const int row_bytes = tile.width * pixel_bytes;
  copy_tile({tile.destination, tile.destination_stride, kept.data(), row_bytes, row_bytes, tile.height});
  move(tile);
  move({kept.data(), row_bytes, const_cast<std::byte*>(tile.source), tile.source_stride, tile.width,
        tile.height});
}

/// Whole rows where they fit.
void move_rows(const Context& context, const Job& job, TileMover move) {
  const std::int64_t tile_pixels = (job.exchange ? buffer_bytes : bytes_per_task) / job.pixel_bytes;
  const std::int64_t width = std::min(job.width, tile_pixels);
  const std::int64_t height = std::min(job.height, tile_pixels / width);
  const std::int64_t across = divide_up(job.width, width);
  const std::int64_t down = divide_up(job.height, height);
  const auto move_some = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const std::int64_t x = index % across * width;
      const std::int64_t y = index / across % down * height;
      const std::int64_t plane = index / across / down;
      const std::int64_t columns = std::min(width, job.width - x);
      const std::int64_t source_x = job.move == Move::mirror ? job.width - x - columns : x;
      const Tile tile{job.source.row(plane, y) + source_x * job.pixel_bytes,
                      job.source.strides.row,
                      job.destination.row(plane, y) + x * job.pixel_bytes,
                      job.destination.strides.row,
                      static_cast<int>(columns),
                      static_cast<int>(std::min(height, job.height - y))};
      job.exchange ? exchange_tile(tile, job.pixel_bytes, move) : move(tile);
    }
  };
  parallel_for(context, job.planes * down * across, move_some,
               bytes_per_task / (width * height * job.pixel_bytes));
}

void transpose_tiles(const Context& context, const Job& job, TileMover transposer) {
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
  if (job.move == Move::copy) return move_rows(context, job, copy_tile);
  flip_stages::with_pixel_size(job.pixel_bytes, [&](auto size) HWY_ATTR {
    if (job.move == Move::mirror) return move_rows(context, job, mirror_tile<size()>);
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
