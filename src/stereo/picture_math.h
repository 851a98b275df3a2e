// Stereo's stages that read a caller's picture one pixel at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "stereo/stages.h"
#include "stereo/tuning.h"

namespace vergence::stereo_stages {

/// Four times the grey value.
template <class T>
VG_HOST_DEVICE inline int luma_of(const Picture& picture, int x, int y) {
  const T* pixel = reinterpret_cast<const T*>(picture.rows.row(y)) + x * picture.channels;
  return picture.channels < 3 ? 4 * pixel[0] : pixel[0] + 2 * pixel[1] + pixel[2];
}

VG_HOST_DEVICE inline int luma_at(const Picture& picture, int x, int y) {
  return picture.is_16_bit ? luma_of<std::uint16_t>(picture, x, y) : luma_of<std::uint8_t>(picture, x, y);
}

/// Exposure is measured on a lattice with this many samples a side.
inline constexpr int exposure_samples = 128;

VG_HOST_DEVICE inline std::uint64_t squared_luma_sample(const Picture& picture, int column, int row) {
  // Staggered, so that stripes cannot show one view only their dark side.
  const int stagger = row * 49 % exposure_samples;
  const int x =
      (column * exposure_samples + stagger) * picture.rows.width / (exposure_samples * exposure_samples);
  const int y = (2 * row + 1) * picture.rows.height / (2 * exposure_samples);
  const auto luma = static_cast<std::uint64_t>(luma_at(picture, x, y));
  return luma * luma;
}

/// The gain that gives the standard exposure, in quarters of a grey level.
VG_HOST_DEVICE inline Gain gain_for(std::uint64_t squared_luma_sum) {
  const float rms = std::sqrt(static_cast<float>(squared_luma_sum)) / (4 * exposure_samples);
  float factor = 65536.0F * 4 * tuning::standard_rms / std::max(rms, 1.0F);
  int shift = 0;
  for (; factor >= 16384; factor /= 2) ++shift;
  return {65535 >> shift, shift, static_cast<int>(factor)};
}

VG_HOST_DEVICE inline void shrink_pixel(const ShrinkPicture& stage, int x, int y) {
  std::int64_t sum = 0;
  const int top = y / stage.band_rows * stage.band_step + y % stage.band_rows * stage.factor;
  const int last_row = stage.picture.rows.height - 1;
  for (int j = 0; j < stage.factor; ++j) {
    const int row = std::min(top + j, last_row);
    for (int i = 0; i < stage.factor; ++i) sum += luma_at(stage.picture, x * stage.factor + i, row);
  }
  const int scale = stage.picture.is_16_bit ? 1 : 257;
  stage.out.row(y)[x] = static_cast<std::uint16_t>(sum * scale / (4 * stage.factor * stage.factor));
}

}  // namespace vergence::stereo_stages
