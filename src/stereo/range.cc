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
constexpr double headroom = 0.15;
constexpr int spare_pixels = 3;  // Of the shrunk copy.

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

struct Probe {
  int factor;
  int band_step;
  Job job;
};

std::vector<Probe> probes_for(int width, int height, int min_disparity) {
  const auto probe = [&](int factor, int band_step) {
    const int rows = std::min(divide_up(height, band_step) * band_rows, divide_up(height, factor));
    const auto least = static_cast<int>(std::floor(static_cast<double>(min_disparity) / factor));
    const int labels = std::min(std::max(-least, 0) + width / factor / 2 + 1, max_labels);
    return Probe{factor, band_step, {width / factor, rows, least, labels, false}};
  };
  const int shrink = divide_up(width, shrunk_width);
  std::vector probes{probe(shrink, shrink * band_rows)};
  if (shrink > 1) {
    const int factor = divide_up(width, sampled_width);
    probes.push_back(probe(factor, std::max(divide_up(height, bands), factor * band_rows)));
  }
  return probes;
}

StereoResult match_small_copies(Context& context, const std::array<Picture, 2>& pictures,
                                const Probe& probe) {
  std::array<Image<std::uint16_t>, 2> storage;
  std::array<Picture, 2> small;
  for (int side = 0; side < 2; ++side) {
    storage[side] = Image<std::uint16_t>(context, {probe.job.width, probe.job.height});
    run(context,
        ShrinkPicture{pictures[side], probe.factor, band_rows, probe.band_step, plane_of(storage[side])});
    small[side] = picture_of(storage[side]);
  }
  return match_pair(context, small, probe.job, Memory::device);
}

}  // namespace

std::optional<int> find_nearest_surface(Context& context, const std::array<Picture, 2>& pictures,
                                        int min_disparity) {
  std::optional<int> nearest;
  for (const Probe& probe : probes_for(pictures[0].rows.width, pictures[0].rows.height, min_disparity)) {
    if (const auto label = label_of_nearest_surface(context, match_small_copies(context, pictures, probe))) {
      nearest = std::max(nearest, std::optional((probe.job.min_disparity + *label) * probe.factor));
    }
  }
  return nearest;
}

std::int64_t bytes_to_find_nearest(const Context& context, int width, int height, int min_disparity) {
  std::int64_t most = 0;
  for (const Probe& probe : probes_for(width, height, min_disparity)) {
    const auto copies = std::int64_t{2 * sizeof(std::uint16_t)} * probe.job.width * probe.job.height;
    most = std::max(most, copies + bytes_to_match(context, probe.job));
  }
  return most;
}

int limit_beyond(int nearest, int width) {
  return nearest + static_cast<int>(std::ceil(std::abs(nearest) * headroom)) +
         spare_pixels * divide_up(width, shrunk_width);
}

}  // namespace vergence::stereo_stages
