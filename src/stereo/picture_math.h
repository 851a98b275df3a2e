// Stereo's stages that read a caller's picture one pixel at a time.
#pragma once

#include <algorithm>

#include <cstdint>

#include "stereo/stages.h"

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
