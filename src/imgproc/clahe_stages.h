// The stages of CLAHE, which clahe.cc puts in order.
#pragma once

#include <cstdint>

#include "imgproc/clahe_plan.h"
#include "vergence/context.h"

namespace vergence::clahe_stages {

/// Or a cell, which lies between the centres of four tiles.
struct Tile {
  unsigned image;
  int column;
  int row;
};

/// A grey patch of each raster of a batch, with aligned and adjacent pixels.
struct Job {
  Plan plan;
  const Extremes* extremes;  ///< For each image, where the plan is automatic.
  ImageView patch;
  Span columns;  ///< Those of the raster that the patch covers.
  Span rows;
  Span tile_columns = plan.across.tiles_over(columns);
  Span tile_rows = plan.down.tiles_over(rows);

  /// Of each image, those that the patch reaches. There is one more column and row of cells.
  VG_HOST_DEVICE int tiles() const { return tile_columns.size() * tile_rows.size(); }
  VG_HOST_DEVICE int cells() const { return (tile_columns.size() + 1) * (tile_rows.size() + 1); }

  /// By its number among those that the batch's patches reach.
  template <class Index>
  VG_HOST_DEVICE Tile tile(Index index, int further = 0) const {
    const Index across = tile_columns.size() + further;
    const Index down = tile_rows.size() + further;
    const Index line = index / across;
    const Index image = line / down;
    return {static_cast<unsigned>(image), tile_columns.begin + static_cast<int>(index - line * across),
            tile_rows.begin + static_cast<int>(line - image * down)};
  }
  template <class Index>
  VG_HOST_DEVICE Tile cell(Index index) const {
    return tile(index, 1);
  }

  /// Where a tile's counts or table start.
  VG_HOST_DEVICE std::int64_t start_of(const Tile& tile) const {
    return (std::int64_t{tile.image} * plan.tiles() + tile.row * plan.across.tiles + tile.column) *
           plan.stride();
  }

  /// A pixel by its place in the raster.
  template <class T>
  VG_HOST_DEVICE const T* at(std::int64_t image, int x, int y) const {
    return reinterpret_cast<const T*>(address(patch, image, x, y));
  }

  /// The same in a view of the patch's size.
  template <class Byte>
  VG_HOST_DEVICE Byte* address(const BasicImageView<Byte>& view, std::int64_t image, int x, int y) const {
    return view.data + image * view.strides.batch + (y - rows.begin) * view.strides.row +
           (x - columns.begin) * view.strides.column;
  }

  /// Calls `use(x, y)` for the patch's pixels that a tile's padding shows: every `step`th, from `first`.
  template <class Use>
  VG_HOST_DEVICE void for_each_in_padding(const Tile& tile, int first, int step, const Use& use) const {
    const Span xs = plan.across.tile(tile.column);
    const Span ys = plan.down.tile(tile.row);
    const auto visit = [&](Span part_xs, Span part_ys) {
      const auto width = static_cast<std::uint32_t>(part_xs.size());
      for (std::uint32_t i = first; i < width * part_ys.size(); i += step) {
        const int x = plan.across.reflected(part_xs.begin + static_cast<int>(i % width));
        const int y = plan.down.reflected(part_ys.begin + static_cast<int>(i / width));
        if (columns.holds(x) && rows.holds(y)) use(x, y);
      }
    };
    visit(xs.within({plan.across.pixels, xs.end}), ys.within({0, plan.down.pixels}));
    visit(xs, ys.within({plan.down.pixels, ys.end}));
  }
};

/// Tables hold levels from 0 to the plan's top. Counts and tables are laid out by image, tile and bin.
using Count = std::uint32_t;
using Entry = std::uint16_t;

/// Calls `work` with a value of the plan's type.
template <class Work>
void with_type(const Plan& plan, const Work& work) {
  if (plan.type == ElementType::u8) return work(std::uint8_t());
  if (plan.type == ElementType::u16) return work(std::uint16_t());
  if (plan.type == ElementType::i16) return work(std::int16_t());
  work(float());
}

/// Each function is defined in its stage's _cpu.cc and _cuda.cu file.
template <Device::Kind>
struct Backend {
  /// `extremes` start as zeros.
  static void find_extremes(const Context& context, const Job& job, Extremes* extremes);
  /// Adds the patch's pixels.
  static void count(Context& context, const Job& job, Count* counts);
  static void tables_from_counts(const Context& context, const Plan& plan, std::int64_t images,
                                 const Count* counts, Entry* tables);
  /// Both steps, for a patch that is the whole raster.
  static void tables_from_image(Context& context, const Job& job, Entry* tables);
  /// `out` has aligned and adjacent pixels. It may be the patch.
  static void apply(Context& context, const Job& job, const Entry* tables, const MutableImageView& out);

  /// `picture` and `out` have three or four channels of aligned elements, in any layout.
  static void take_luminance(const Context& context, const Plan& plan, const ImageView& picture,
                             const MutableImageView& luminance);
  /// Gives `picture` the luminance that is the job's patch.
  static void recolour(const Context& context, const Job& job, const ImageView& picture,
                       const MutableImageView& out);
};
using Cpu = Backend<Device::Kind::cpu>;
using Cuda = Backend<Device::Kind::cuda>;

}  // namespace vergence::clahe_stages
