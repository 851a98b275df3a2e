// What CLAHE's options come to for a raster: its tiles, and how values fall into bins.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/portable.h"
#include "core/rounding.h"
#include "vergence/clahe.h"

namespace vergence::clahe_stages {

/// From `begin` to below `end`.
struct Span {
  int begin = 0;
  int end = 0;

  VG_HOST_DEVICE int size() const { return end > begin ? end - begin : 0; }
  VG_HOST_DEVICE bool holds(int position) const { return position >= begin && position < end; }
  VG_HOST_DEVICE Span within(Span other) const {
    return {begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
  }
};

/// The tiles along one side. They may reach past the raster, into padding that reflects it.
struct Side {
  int pixels;
  int tiles;
  int tile_size;
  float inverse_tile_size;

  VG_HOST_DEVICE Span tile(int index) const { return {index * tile_size, (index + 1) * tile_size}; }

  /// The tiles that show any of these pixels, and perhaps a few more.
  Span tiles_over(Span part) const {
    const int padding = tiles * tile_size - pixels;
    return {part.begin / tile_size, part.end >= pixels - padding ? tiles : divide_up(part.end, tile_size)};
  }

  /// The pixel that a position shows. A reflection does not repeat the edge.
  VG_HOST_DEVICE int reflected(int position) const {
    if (position < pixels) return position;
    if (pixels == 1) return 0;
    const int period = 2 * (pixels - 1);
    position %= period;
    return position < pixels ? position : period - position;
  }
};

/// A level is a value less the least of its type. It falls into the bin `(level - low) * scale + offset`.
struct Binning {
  float low;
  float high;
  float scale;
  float offset;
  float gain;  ///< What stretches the range over the output's.
};

/// Floats as numbers of the same order, so that an integer maximum finds their extremes.
VG_HOST_DEVICE inline std::uint32_t key_of(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
}

VG_HOST_DEVICE inline float value_of(std::uint32_t key) {
  const std::uint32_t bits = key >> 31 != 0 ? key & 0x7FFFFFFF : ~key;
  float value = 0;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

/// Of an image's finite levels. Both start as zero and only grow.
struct Extremes {
  std::uint32_t inverted_least;
  std::uint32_t greatest;
};

struct Plan {
  ElementType type;
  Side across;
  Side down;
  int bins;
  int whole_tile_limit;
  double clip_limit;
  bool automatic;        ///< Each image has its own range.
  bool levels_are_bins;  ///< The binning changes nothing.
  Binning binning;       ///< Unless it is automatic.

  VG_HOST_DEVICE int tiles() const { return across.tiles * down.tiles; }
  VG_HOST_DEVICE int tile_area() const { return across.tile_size * down.tile_size; }
  VG_HOST_DEVICE bool is_padded() const { return across.tiles * across.tile_size > across.pixels; }
  /// Entries from one tile's counts or table to the next one's. Counts past the last bin are zero.
  VG_HOST_DEVICE int stride() const { return round_up(bins, 64); }
  /// The last entry of a table.
  VG_HOST_DEVICE float top() const { return type == ElementType::u8 ? 255.0F : 65535.0F; }

  /// The most that a bin keeps, in a tile that has counted `total` pixels.
  VG_HOST_DEVICE int count_limit(int total) const {
    const double limit = clip_limit * total / bins;
    if (clip_limit == 0 || !(limit < total)) return total;
    return limit < 1 ? 1 : static_cast<int>(limit);
  }

  VG_HOST_DEVICE Binning binning_between(float low, float high) const {
    const bool is_float = type == ElementType::f32;
    const double width = static_cast<double>(high) - low;
    if (width <= 0) return {0, 0, 0, 0.5F * static_cast<float>(bins), 1};
    const auto over_width = [&](double size) { return static_cast<float>(std::fmin(size / width, FLT_MAX)); };
    const float gain = over_width(is_float ? 1 : top());
    // Where each bin holds as many whole levels, these give the same bins with no doubt about rounding.
    if (!is_float && low == std::floor(low) && std::fmod(width + 1, bins) == 0) {
      const auto scale = static_cast<float>(bins / (width + 1));
      return {low, high, scale, 0.5F * scale, gain};
    }
    return {low, high, over_width(bins), 0, gain};
  }

  VG_HOST_DEVICE Binning binning_of(const Extremes* extremes, std::int64_t image) const {
    if (!automatic) return binning;
    return binning_between(value_of(~extremes[image].inverted_least), value_of(extremes[image].greatest));
  }
};

/// Checks the raster and the options. `operation` starts any message.
Plan plan_clahe(std::string_view operation, ElementType type, const Shape& raster,
                const ClaheOptions& options);

}  // namespace vergence::clahe_stages
