// Finds the gains that bring a pair to a standard exposure, from a lattice of samples.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "stereo/picture_math.h"
#include "stereo/tuning.h"

namespace vergence::stereo_stages {

inline constexpr int lattice_side = 64;
inline constexpr int exposure_samples = lattice_side * lattice_side;

/// Both views' luma at one place, and a figure for each view.
using Sample = std::array<int, 2>;
using PerView = std::array<std::int64_t, 2>;

VG_HOST_DEVICE inline Sample take_sample(const std::array<Picture, 2>& pictures, int index) {
  const int row = index / lattice_side;
  // Staggered, so that stripes cannot show one view only their dark side.
  const int place = index % lattice_side * lattice_side + row * 25 % lattice_side;
  const int x = place * pictures[0].rows.width / exposure_samples;
  const int y = (2 * row + 1) * pictures[0].rows.height / (2 * lattice_side);
  return {luma_at(pictures[0], x, y), luma_at(pictures[1], x, y)};
}

/// Takes `level`, a luma above `pedestal`, to the standard.
VG_HOST_DEVICE inline Gain gain_for(float level, int pedestal) {
  float factor = 65536.0F * 16 * tuning::standard_rms / std::max(level, 4.0F);
  int shift = 0;
  for (; factor >= 16384; factor /= 2) ++shift;
  return {pedestal / 4, 65535 >> shift, shift, static_cast<int>(factor)};
}

/// `samples.sum(f)` and `samples.greatest(f)` reduce `f(sample, view)` over the lattice, for each view.
template <class Samples>
VG_INLINE std::array<Gain, 2> gains_for(Samples& samples) {
  const PerView highest = samples.greatest([](const Sample& luma, int view) { return luma[view]; });
  const PerView minus_lowest = samples.greatest([](const Sample& luma, int view) { return -luma[view]; });

  // Thermal and raw data sit on a pedestal, which would leave their detail only a few grey levels. A
  // part of it is kept, for darker pixels between the samples and so that mere noise is not magnified.
  std::int64_t spare = highest[0];
  for (int view = 0; view < 2; ++view) {
    const std::int64_t kept = std::max<std::int64_t>((highest[view] + minus_lowest[view]) / 4, 4 * 64);
    spare = std::min(spare, -minus_lowest[view] - kept);
  }
  const int pedestal = static_cast<int>(std::max<std::int64_t>(spare, 0));

  // A view's highest value is left out, because that is where a sky or a lamp saturates.
  const auto counts = [&](const Sample& luma, int view) {
    return luma[view] < highest[view] || highest[view] == -minus_lowest[view];
  };
  const PerView counted = samples.sum([&](const Sample& luma, int view) { return counts(luma, view); });
  const PerView squares = samples.sum([&](const Sample& luma, int view) {
    const std::int64_t value = counts(luma, view) ? luma[view] - pedestal : 0;
    return value * value;
  });
  std::array<float, 2> rms{};
  for (int view = 0; view < 2; ++view) {
    const float of_counted = std::sqrt(static_cast<float>(squares[view]) / static_cast<float>(counted[view]));
    // Where all else is black, as with a pattern of dots, the highest value is the picture.
    rms[view] =
        std::max(of_counted > 0 ? of_counted : static_cast<float>(highest[view] - pedestal) / 2, 1.0F);
  }

  // Glare that only one camera sees must not unbalance the views, so they are compared where neither is
  // bright. The view with less glare then sets the level.
  const PerView ordinary = samples.sum([&](const Sample& luma, int view) {
    const auto is_bright = [&](int in) { return static_cast<float>(luma[in] - pedestal) > 3 * rms[in]; };
    return is_bright(0) || is_bright(1) ? 0 : luma[view] - pedestal;
  });
  const auto balance = [&](int view) {
    return static_cast<float>(ordinary[view]) / exposure_samples + rms[view] / 64;
  };
  const float level = std::min(rms[0] / balance(0), rms[1] / balance(1));
  return {gain_for(level * balance(0), pedestal), gain_for(level * balance(1), pedestal)};
}

}  // namespace vergence::stereo_stages
