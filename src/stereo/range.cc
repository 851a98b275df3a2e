#include "stereo/range.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "core/rows.h"
#include "stereo/backend.h"
#include "stereo/pipeline.h"

namespace vergence::stereo_stages {
namespace {

// A pair is probed twice: shrunk, which shows all large surfaces, and as a few bands that keep their
// detail, which show the thin upright ones that shrinking blurs away.
constexpr int shrunk_width = 512;
constexpr int sampled_width = 2048;
constexpr int band_rows = 24;
constexpr int bands = 5;

// A surface is this many confident cells within a pixel of one disparity.
constexpr float least_confidence = 0.25F;
constexpr int least_cells = 12;

// Too wide a range costs time and too narrow a one gives wrong depths, so the allowance is generous.
constexpr double headroom = 1.15;
constexpr int spare_pixels = 3;

int divide_up(int a, int b) { return (a + b - 1) / b; }

/// One pixel of each coarse cell, where the host can read it.
AnyImage cells_of(Context& context, ImageView map) {
  map.shape = {divide_up(map.shape.width, 2), divide_up(map.shape.height, 2)};
  map.strides.row *= 2;
  map.strides.column *= 2;
  return clone(context, map, {.memory = Memory::pinned});
}

std::optional<int> label_of_nearest_surface(Context& context, const StereoResult& match) {
  const AnyImage disparities = cells_of(context, match.disparity);
  const AnyImage confidences = cells_of(context, match.confidence);
  const float* disparity = plane_of<const float>(disparities.view()).data;
  const float* confidence = plane_of<const float>(confidences.view()).data;
  std::vector<int> counts(match.max_disparity - match.min_disparity);
  for (std::int64_t i = 0; i < disparities.width() * disparities.height(); ++i) {
    if (confidence[i] >= least_confidence) ++counts[std::lrint(disparity[i]) - match.min_disparity];
  }
  for (auto label = static_cast<int>(counts.size()) - 1; label > 0; --label) {
    if (counts[label] + counts[label - 1] >= least_cells) return label;
  }
  return std::nullopt;
}

std::optional<int> probe(Context& context, const std::array<Picture, 2>& pictures, int min_disparity,
                         int factor, int band_step) {
  const int width = pictures[0].rows.width / factor;
  const int height = std::min(divide_up(pictures[0].rows.height, band_step) * band_rows,
                              divide_up(pictures[0].rows.height, factor));
  std::array<Image<std::uint16_t>, 2> storage;
  std::array<Picture, 2> small;
  for (int side = 0; side < 2; ++side) {
    storage[side] = Image<std::uint16_t>(context, {width, height});
    run(context, ShrinkPicture{pictures[side], factor, band_rows, band_step, plane_of(storage[side])});
    small[side] = picture_of(storage[side]);
  }
  const auto least = static_cast<int>(std::floor(static_cast<double>(min_disparity) / factor));
  const int labels = std::min(std::max(-least, 0) + width / 2 + 1, max_labels);
  const auto label =
      label_of_nearest_surface(context, match_pair(context, small, {width, height, least, labels, false}));
  if (!label) return std::nullopt;
  return (least + static_cast<int>(std::ceil(*label * headroom)) + spare_pixels) * factor;
}

}  // namespace

int estimate_max_disparity(Context& context, const std::array<Picture, 2>& pictures, int min_disparity) {
  const int width = pictures[0].rows.width;
  const int shrink = divide_up(width, shrunk_width);
  std::optional<int> bound = probe(context, pictures, min_disparity, shrink, shrink * band_rows);
  if (shrink > 1) {
    const int factor = divide_up(width, sampled_width);
    const int band_step = std::max(divide_up(pictures[0].rows.height, bands), factor * band_rows);
    bound = std::max(bound, probe(context, pictures, min_disparity, factor, band_step));
  }
  return bound.value_or(std::min(std::max(min_disparity, 0) + width / 4 + 1, min_disparity + max_labels));
}

}  // namespace vergence::stereo_stages
