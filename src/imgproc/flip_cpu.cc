// Mirrors and transposes on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/flip_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/lanes.h"
#include "core/workers.h"
#include "imgproc/flip_stages.h"
#include "imgproc/prefetch.h"
#include "imgproc/shuffles_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using flip_stages::Job;
using flip_stages::Move;

using TileMover = void (*)(const Tile& tile);

/// Less than this is not worth waking a thread for.
constexpr std::int64_t bytes_per_task = std::int64_t{512} << 10;

/// It stays in the first cache, and holds whole pixels of every size in whole lines.
constexpr int buffer_bytes = 192 * line_bytes;
using SmallBuffer = std::array<std::byte, buffer_bytes>;

/// A piece of one plane of the destination.
struct Part {
  std::int64_t plane;
  std::int64_t x;
  std::int64_t y;
  int width;
  int height;
};

/// Parts of a job that are at most `width` by `height`, in reading order.
struct Partition {
  const Job& job;
  std::int64_t width;
  std::int64_t height;
  std::int64_t across = divide_up(job.width, width);
  std::int64_t down = divide_up(job.height, height);

  std::int64_t count() const { return job.planes * down * across; }

  Part operator[](std::int64_t index) const {
    const std::int64_t x = index % across * width;
    const std::int64_t y = index / across % down * height;
    return {index / across / down, x, y, static_cast<int>(std::min(width, job.width - x)),
            static_cast<int>(std::min(height, job.height - y))};
  }
};

Tile tile_of(const Job& job, const Part& part) {
  const std::int64_t x = job.move == Move::mirror ? job.width - part.x - part.width : part.x;
  return {job.move == Move::transpose ? job.source.row(part.plane, x) + part.y * job.pixel_bytes
                                      : job.source.row(part.plane, part.y) + x * job.pixel_bytes,
          job.source.strides.row,
          job.destination.row(part.plane, part.y) + part.x * job.pixel_bytes,
          job.destination.strides.row,
          part.width,
          part.height};
}

void copy_tile(const Tile& whole) {
  const Tile tile = whole;  // Stores cannot alias a copy.
  for (int y = 0; y < tile.height; ++y) {
    copy_row(tile.source + y * tile.source_stride, tile.destination + y * tile.destination_stride,
             tile.width);
  }
}

void exchange_tile(const Tile& tile, int pixel_bytes, TileMover move) {
  alignas(line_bytes) SmallBuffer kept;
  const int row_bytes = tile.width * pixel_bytes;
  copy_tile({tile.destination, tile.destination_stride, kept.data(), row_bytes, row_bytes, tile.height});
  move(tile);
  move({kept.data(), row_bytes, const_cast<std::byte*>(tile.source), tile.source_stride, tile.width,
        tile.height});
}

void stream_tile(Tile tile, int pixel_bytes, TileMover move) {
  alignas(line_bytes) SmallBuffer moved;
  const int row_bytes = tile.width * pixel_bytes;
  if (move != copy_tile) {
    move({tile.source, tile.source_stride, moved.data(), row_bytes, tile.width, tile.height});
    tile.source = moved.data();
    tile.source_stride = row_bytes;
  }
  const bool is_one_run = tile.source_stride == row_bytes && tile.destination_stride == row_bytes;
  for (int y = 0; y < (is_one_run ? 1 : tile.height); ++y) {
    stream_row(tile.source + y * tile.source_stride, tile.destination + y * tile.destination_stride,
               is_one_run ? tile.height * row_bytes : row_bytes);
  }
}

void move_rows(const Context& context, const Job& job, TileMover move, bool streams) {
  const std::int64_t pixels = (job.exchange || streams ? buffer_bytes : bytes_per_task) / job.pixel_bytes;
  const std::int64_t width = std::min(job.width, pixels);
  const Partition parts{job, width, std::min(job.height, pixels / width)};
  const auto move_some = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    for (std::int64_t index = begin; index < end; ++index) {
      const Tile tile = tile_of(job, parts[index]);
      if (job.exchange) {
        exchange_tile(tile, job.pixel_bytes, move);
      } else {
        streams ? stream_tile(tile, job.pixel_bytes, move) : move(tile);
      }
    }
    if (streams) hwy::FlushStream();
  };
  parallel_for(context, parts.count(), move_some, bytes_per_task / (width * parts.height * job.pixel_bytes));
}

void transpose_in_cache(const Context& context, const Job& job, TileMover transpose) {
  constexpr std::int64_t longest = 4096;
  const std::int64_t height =
      std::min(job.height, std::max<std::int64_t>(bytes_per_task / job.width / job.pixel_bytes, 128));
  const Partition parts{job, std::min(job.width, longest), height};
  const auto transpose_some = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) transpose(tile_of(job, parts[index]));
  };
  parallel_for(context, parts.count(), transpose_some,
               bytes_per_task / (parts.width * height * job.pixel_bytes));
}

/// Memory is quick only in long runs, so a part's source is first copied into the second cache. A line that
/// two parts share is written whole by the left one, which reads a little further for it.
void transpose_in_memory(Context& context, const Job& job, TileMover transpose, int workers) {
  const int pixel = job.pixel_bytes;
  const int further = divide_up(line_bytes, pixel);
  const int rows_at_once = 16;
  const Partition parts{job, round_up(512 / pixel, 16), round_up(1024 / std::max(pixel, 2), rows_at_once)};
  // An odd number of lines spreads the rows over the cache's sets.
  const auto stride_for = [&](std::int64_t pixels) {
    return round_up(pixels * pixel, line_bytes) | line_bytes;
  };
  const std::int64_t source_stride = stride_for(parts.height + rows_at_once);
  const std::int64_t stride = stride_for(parts.width + further);
  const std::int64_t source_bytes = (parts.width + further) * source_stride;
  const auto transpose_part = [&](std::int64_t index, void* scratch) HWY_ATTR {
    const Part part = parts[index];
    const Tile tile = tile_of(job, part);
    auto* const source = static_cast<std::byte*>(scratch);
    std::byte* const rows = source + source_bytes;
    const int width = static_cast<int>(std::min<std::int64_t>(part.width + further, job.width - part.x));
    for (int x = 0; x < width; ++x) {
      if (x + rows_ahead < width)
        prefetch(tile.source + (x + rows_ahead) * tile.source_stride, part.height * pixel);
      copy_row(tile.source + x * tile.source_stride, source + x * source_stride, part.height * pixel);
    }
    for (int top = 0; top < part.height; top += rows_at_once) {
      transpose({source + top * pixel, source_stride, rows, stride, width, rows_at_once, true});
      for (int y = top; y < std::min(top + rows_at_once, part.height); ++y) {
        std::byte* destination = tile.destination + y * tile.destination_stride;
        const auto line_after = [&](int x) VG_LAMBDA {
          return std::min(x * pixel + bytes_to_boundary<line_bytes>(destination + x * pixel), width * pixel);
        };
        const int begin = part.x == 0 ? 0 : line_after(0);
        stream_row(rows + (y - top) * stride + begin, destination + begin, line_after(part.width) - begin);
      }
    }
    hwy::FlushStream();
  };
  for_each_task(context, parts.count(), workers, source_bytes + rows_at_once * stride, transpose_part);
}

void run_flip(Context& context, const Job& job) {
  const std::int64_t bytes = job.planes * job.height * job.width * job.pixel_bytes;
  const bool streams = bytes >= least_streamed_bytes && job.width * job.pixel_bytes >= 4 * line_bytes;
  if (job.move == Move::copy) return move_rows(context, job, copy_tile, streams);
  TileMover move = nullptr;
  flip_stages::with_pixel_size(job.pixel_bytes, [&](auto size) {
    move = job.move == Move::mirror ? mirror_tile<size()> : transpose_tile<size()>;
  });
  if (job.move == Move::mirror) return move_rows(context, job, move, streams);
  if (!streams || job.height < 16) return transpose_in_cache(context, job, move);
  transpose_in_memory(context, job, move, workers_for(context, bytes, bytes_per_task));
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(run_flip);

template <>
void flip_stages::Backend<Device::Kind::cpu>::run(Context& context, const Job& job) {
  HWY_DYNAMIC_DISPATCH(run_flip)(context, job);
}

}  // namespace vergence
#endif
