#include "imgproc/clahe_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/view_checks.h"
#include "imgproc/operands.h"
#include "vergence/error.h"

namespace vergence {
namespace {

using enum ElementType;
using clahe_stages::Side;

constexpr int most_bins = 65536;
constexpr int most_tiles = 4096;

void check_ends_differ(std::string_view operation, const ValueRange& range, double least) {
  if (static_cast<float>(range.low - least) != static_cast<float>(range.high - least)) return;
  throw InvalidArgument(fmt::format("{}: range is {} to {}, but its ends must differ as 32-bit floats",
                                    operation, range.low, range.high));
}

void check_options(std::string_view operation, const ClaheOptions& options) {
  if (!(options.clip_limit >= 0)) {
    throw InvalidArgument(fmt::format("{}: clip_limit is {}, but must be at least 0, which is no limit",
                                      operation, options.clip_limit));
  }
  const auto [columns, rows] = options.tiles;
  if (std::min(columns, rows) < 1 || std::max(columns, rows) > most_tiles) {
    throw InvalidArgument(fmt::format("{}: tiles is {}x{}, but each count must be from 1 to {}", operation,
                                      columns, rows, most_tiles));
  }
  if (options.bins && (*options.bins < 2 || *options.bins > most_bins)) {
    throw InvalidArgument(
        fmt::format("{}: bins is {}, but must be from 2 to {}", operation, *options.bins, most_bins));
  }
  const auto* range = options.range ? std::get_if<ValueRange>(&*options.range) : nullptr;
  if (range == nullptr) return;
  const bool is_sound = range->low < range->high && range->low >= -FLT_MAX && range->high <= FLT_MAX;
  if (!is_sound) {
    throw InvalidArgument(
        fmt::format("{}: range is {} to {}, but must be two finite numbers with the first below the second",
                    operation, range->low, range->high));
  }
  check_ends_differ(operation, *range, 0);
}

void check_raster(std::string_view operation, ElementType type, const Shape& raster) {
  if (type != u8 && type != u16 && type != i16 && type != f32) {
    throw InvalidType(
        fmt::format("{}: the image is {}, but must be u8, u16, i16 or f32", operation, to_string(type)));
  }
  check_extents(operation, type, raster);
  if (raster.channels > 4) {
    throw InvalidArgument(
        fmt::format("{}: the image has {} channels, but may have at most 4", operation, raster.channels));
  }
}

/// As in OpenCV, a side that its tiles divide is padded too if the other one needs it.
Side side_of(std::int64_t pixels, int tiles, bool padded) {
  const int tile_size = static_cast<int>(pixels / tiles) + (padded ? 1 : 0);
  return {static_cast<int>(pixels), tiles, tile_size, 1.0F / static_cast<float>(std::max(tile_size, 1))};
}

}  // namespace

void check_clahe(const ClaheOptions& options) { check_options("clahe", options); }

clahe_stages::Plan clahe_stages::plan_clahe(std::string_view operation, ElementType type, const Shape& raster,
                                            const ClaheOptions& options) {
  check_raster(operation, type, raster);
  check_options(operation, options);
  const auto [columns, rows] = options.tiles;
  const bool padded = raster.width % columns != 0 || raster.height % rows != 0;
  const auto* range = options.range ? std::get_if<ValueRange>(&*options.range) : nullptr;
  Plan plan{.type = type,
            .across = side_of(raster.width, columns, padded),
            .down = side_of(raster.height, rows, padded),
            .bins = options.bins.value_or(element_size(type) == 2 && !options.range ? most_bins : 256),
            .whole_tile_limit = 0,
            .clip_limit = options.clip_limit,
            .automatic = range == nullptr && (options.range || type == f32),
            .levels_are_bins = false,
            .binning = {}};
  if (std::int64_t{plan.across.tile_size} * plan.down.tile_size > std::numeric_limits<int>::max()) {
    throw InvalidArgument(
        fmt::format("{}: tiles is {}x{}, but a tile of the {} image must have fewer than 2^31 pixels",
                    operation, columns, rows, to_string(raster)));
  }
  plan.whole_tile_limit = plan.count_limit(plan.tile_area());
  if (plan.automatic) return plan;

  const double least = type == i16 ? std::numeric_limits<std::int16_t>::min() : 0;
  const float low = range != nullptr ? static_cast<float>(range->low - least) : 0;
  const float high = range != nullptr ? static_cast<float>(range->high - least) : plan.top();
  if (range != nullptr) check_ends_differ(operation, *range, least);
  plan.binning = plan.binning_between(low, high);
  plan.levels_are_bins =
      type != f32 && low == 0 && high == plan.top() && high + 1 == static_cast<float>(plan.bins);
  return plan;
}

}  // namespace vergence
