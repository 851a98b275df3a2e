// Stereo's results on the host, and how good they are.
#pragma once

#include <cmath>
#include <vector>

#include "support/stereo_scene.h"
#include "vergence/stereo.h"

namespace vergence::test {

inline constexpr StereoPreset presets[] = {StereoPreset::fast, StereoPreset::accurate};

inline const char* name_of(StereoPreset preset) { return preset == StereoPreset::fast ? "fast" : "accurate"; }

struct Maps {
  Maps(Context& context, const StereoResult& result)
      : shape(result.disparity.shape()), disparity(shape.width * shape.height), confidence(disparity) {
    copy(context, result.disparity, view_of(disparity.data(), shape));
    copy(context, result.confidence, view_of(confidence.data(), shape));
  }
  Maps(Context& context, const StereoScene& scene, const StereoOptions& options)
      : Maps(context, stereo(context, scene.left_view(), scene.right_view(), options)) {}

  /// The share of `region` whose index satisfies `holds`.
  template <class Holds>
  double share(const Region& region, const Holds& holds) const {
    std::int64_t count = 0;
    for (std::int64_t y = region.y; y < region.y + region.height; ++y) {
      for (std::int64_t x = region.x; x < region.x + region.width; ++x) count += holds(y * shape.width + x);
    }
    return static_cast<double>(count) / static_cast<double>(region.width * region.height);
  }

  double within(float pixels, const std::vector<float>& truth, const Region& region) const {
    return share(region, [&](std::int64_t i) { return std::abs(disparity[i] - truth[i]) <= pixels; });
  }
  double within(float pixels, const std::vector<float>& truth) const { return within(pixels, truth, all()); }
  double trusted(const Region& region) const {
    return share(region, [&](std::int64_t i) { return confidence[i] > 0; });
  }
  Region all() const { return {0, 0, shape.width, shape.height}; }

  friend bool operator==(const Maps&, const Maps&) = default;

  Shape shape;
  std::vector<float> disparity;
  std::vector<float> confidence;
};

}  // namespace vergence::test
