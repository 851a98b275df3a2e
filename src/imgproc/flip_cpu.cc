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
constexpr std::int64_t bytes_per_task = std::int64_t{256} << 10;

/// It stays in the first cache.
constexpr int buffer_bytes = 192 * line_bytes;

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

  /// Calls `work(begin, end)` for runs of parts that are worth a thread.
  template <class Work>
  void for_each_run(const Context& context, const Work& work) const {
    parallel_for(context, count(), work, bytes_per_task / (width * height * job.pixel_bytes));
  }
};

/// Parts of up to `bytes`: pieces of a row, or whole rows.
Partition rows_of(const Job& job, std::int64_t bytes, bool joins_rows = true) {
  const std::int64_t pixels = bytes / job.pixel_bytes;
  const std::int64_t width = std::min(job.width, pixels);
  return {job, width, joins_rows ? std::min(job.height, pixels / width) : 1};
}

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
    copy_row(tile.source + y * tile.source_stride, tile.destination + y * tile.destination_stride, tile.width,
             tile.ahead());
  }
}

void exchange_tile(const Tile& tile, int pixel_bytes, TileMover move) {
  alignas(line_bytes) std::array<std::byte, buffer_bytes> kept;
  const int row_bytes = tile.width * pixel_bytes;
  copy_tile({tile.destination, tile.destination_stride, kept.data(), row_bytes, row_bytes, tile.height, false,
             tile.rows_ahead});
  move(tile);
  move({kept.data(), row_bytes, const_cast<std::byte*>(tile.source), tile.source_stride, tile.width,
        tile.height});
}

void move_rows(const Context& context, const Job& job, TileMover move) {
  const Partition parts = rows_of(job, job.exchange ? buffer_bytes : bytes_per_task);
  // A processor foresees little of a source that is read backwards.
  const auto ahead = static_cast<int>(divide_up<std::int64_t>(bytes_ahead, job.width * job.pixel_bytes));
  parts.for_each_run(context, [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    for (std::int64_t index = begin; index < end; ++index) {
      Tile tile = tile_of(job, parts[index]);
      tile.rows_ahead = ahead;
      job.exchange ? exchange_tile(tile, job.pixel_bytes, move) : move(tile);
    }
  });
}

void stream_rows(const Context& context, const Job& job, TileMover move) {
  const Partition parts =
      rows_of(job, Streamer::most_bytes, job.destination.strides.row == job.width * job.pixel_bytes);
  // The source is asked for in the order of its addresses, so a mirrored row must be there before it starts.
  const std::int64_t parts_ahead = job.move == Move::mirror ? parts.across + 3 : 4;
  parts.for_each_run(context, [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    Streamer streamer;
    for (std::int64_t index = begin; index < end; ++index) {
      Tile tile = tile_of(job, parts[index]);
      const Part later = parts[std::min(index + parts_ahead, parts.count() - 1)];
      tile.destination = streamer.begin_piece(tile.destination);
      move(tile);
      streamer.end_piece(tile.height * tile.width * job.pixel_bytes,
                         {job.source.row(later.plane, later.y) + later.x * job.pixel_bytes,
                          job.source.strides.row, later.height, later.width * job.pixel_bytes});
    }
  });
}

void transpose_in_cache(const Context& context, const Job& job, TileMover transpose) {
  constexpr std::int64_t longest = 4096;
  const std::int64_t height =
      std::min(job.height, std::max<std::int64_t>(bytes_per_task / job.width / job.pixel_bytes, 128));
  const Partition parts{job, std::min(job.width, longest), height};
  parts.for_each_run(context, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) transpose(tile_of(job, parts[index]));
  });
}

/// Memory is quick only in long runs, so each part is asked for, row by row, while the one before is written.
/// A line that two parts share is written whole by the left one, which reads a little further for it.
class StreamedTransposition {
 public:
  StreamedTransposition(const Job& job, TileMover transpose) : job_(job), transpose_(transpose) {}

  void run(Context& context, int workers) const {
    const std::int64_t count = parts_.count();
    const std::int64_t run = std::clamp<std::int64_t>(count / workers / 4, 1, 32);
    const auto move_run = [&](std::int64_t task, void* scratch) HWY_ATTR {
      const std::int64_t end = std::min((task + 1) * run, count);
      for (std::int64_t index = task * run; index < end; ++index) {
        const Part next = parts_[std::min(index + 1, end - 1)];
        move(parts_[index], static_cast<std::byte*>(scratch),
             {tile_of(job_, next).source, job_.source.strides.row, columns_read(next), next.height * pixel_});
      }
      hwy::FlushStream();
    };
    const std::int64_t copied_bytes = copies_source_ ? (parts_.width + further_) * copy_stride_ : 0;
    for_each_task(context, divide_up(count, run), workers, rows_at_once * stride_ + copied_bytes, move_run);
  }

  static constexpr int rows_at_once = 16;

 private:
  /// An odd number of lines spreads the rows over the cache's sets.
  std::int64_t stride_for(std::int64_t pixels) const {
    return round_up(pixels * pixel_, line_bytes) | line_bytes;
  }

  int columns_read(const Part& part) const {
    return static_cast<int>(std::min<std::int64_t>(part.width + further_, job_.width - part.x));
  }

  void move(const Part& part, std::byte* rows, Lookahead lookahead) const {
    Tile tile = tile_of(job_, part);
    const int pixel = pixel_;
    const int width = columns_read(part);
    if (copies_source_) {
      std::byte* copied = rows + rows_at_once * stride_;
      copy_tile({tile.source, tile.source_stride, copied, copy_stride_, part.height * pixel, width, false,
                 rows_ahead});
      tile.source = copied;
      tile.source_stride = copy_stride_;
    }
    for (int top = 0; top < part.height; top += rows_at_once) {
      const int height = std::min(rows_at_once, part.height - top);
      const bool is_padded = copies_source_ || (job_.height - part.y - top - height) * pixel >= 16;
      transpose_({tile.source + top * pixel, tile.source_stride, rows, stride_, width,
                  copies_source_ ? rows_at_once : height, is_padded});
      for (int y = 0; y < height; ++y) {
        std::byte* destination = tile.destination + (top + y) * tile.destination_stride;
        const auto line_after = [&](int x) VG_LAMBDA {
          return std::min(x * pixel + bytes_to_boundary<line_bytes>(destination + x * pixel), width * pixel);
        };
        const int begin = part.x == 0 ? 0 : line_after(0);
        stream_row(rows + y * stride_ + begin, destination + begin, line_after(part.width) - begin,
                   lookahead);
      }
    }
  }

  const Job& job_;
  TileMover transpose_;
  int pixel_ = job_.pixel_bytes;
  int further_ = divide_up(line_bytes, pixel_);
  /// A line of the source is read several times. It would not last with many rows, or rows that share sets.
  bool copies_source_ = pixel_ == 1 || job_.source.strides.row % 2048 == 0;
  Partition parts_{job_, round_up(512 / pixel_, 16), round_up(1024 / std::max(pixel_, 2), rows_at_once)};
  std::int64_t copy_stride_ = stride_for(parts_.height + rows_at_once);
  std::int64_t stride_ = stride_for(parts_.width + further_);
};

void run_flip(Context& context, const Job& job) {
  const std::int64_t bytes = job.planes * job.height * job.width * job.pixel_bytes;
  const bool streams = bytes >= least_streamed_bytes && job.width * job.pixel_bytes >= 4 * line_bytes;
  TileMover move = copy_tile;
  flip_stages::with_pixel_size(job.pixel_bytes, [&](auto size) {
    if (job.move == Move::mirror) move = mirror_tile<size()>;
    if (job.move == Move::transpose) move = transpose_tile<size()>;
  });
  if (job.move != Move::transpose)
    return (streams && !job.exchange ? stream_rows : move_rows)(context, job, move);
  if (!streams || job.height < StreamedTransposition::rows_at_once)
    return transpose_in_cache(context, job, move);
  StreamedTransposition(job, move).run(context, workers_for(context, bytes, bytes_per_task));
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
