// Takes a map of planes to the next level, and to depths and normals, one pixel at a time.
#pragma once

#include <cmath>
#include <limits>

#include "mvs/pictures_math.h"

namespace vergence::multiview {

VG_HOST_DEVICE inline void compute(const EnlargeSurfaces& stage, int x, int y) {
  const Plane<const std::uint32_t>& coarse = stage.coarse_colours;
  const std::uint32_t colour = stage.colours.row(y)[x];
  int parent_x = x / 2;
  int parent_y = y / 2;
  int least = std::numeric_limits<int>::max();
  for (int corner = 0; corner < 4; ++corner) {
    const int column = std::clamp(x / 2 + (corner % 2) * (x % 2 * 2 - 1), 0, coarse.width - 1);
    const int row = std::clamp(y / 2 + (corner / 2) * (y % 2 * 2 - 1), 0, coarse.height - 1);
    const int gap = colour_gap(colour, coarse.row(row)[column]) + (corner == 0 ? 0 : 8);
    if (gap >= least) continue;
    least = gap;
    parent_x = column;
    parent_y = row;
  }
  const std::int64_t from = parent_y * coarse.stride + parent_x;
  const std::int64_t to = y * stage.colours.stride + x;
  const float slope_x = stage.in.slope_x[from] / 2;
  const float slope_y = stage.in.slope_y[from] / 2;
  const float held = stage.in.inverse_depth.data[from];
  const float moved = held + slope_x * (static_cast<float>(x - 2 * parent_x) - 0.5F) +
                      slope_y * (static_cast<float>(y - 2 * parent_y) - 0.5F);
  stage.out.inverse_depth.data[to] = std::max(moved, held / 2);
  stage.out.slope_x[to] = slope_x;
  stage.out.slope_y[to] = slope_y;
  stage.out.mismatch[to] = stage.in.mismatch[from];
  stage.out.doubt[to] = stage.in.doubt[from];
}

VG_HOST_DEVICE inline int bits_set(std::uint64_t word) {
  int count = 0;
  for (; word != 0; word &= word - 1) ++count;
  return count;
}

VG_HOST_DEVICE inline Verdict verdict_of(const WriteMaps& stage, std::int64_t at) {
  if (bits_set(stage.seeing[at]) < stage.min_seeing) return Verdict::triangulation_angle;
  if (stage.map.mismatch[at] > stage.max_mismatch) return Verdict::correlation;
  return bits_set(stage.agreeing[at]) < stage.min_agreeing ? Verdict::consistency : Verdict::kept;
}

VG_HOST_DEVICE inline void compute(const WriteMaps& stage, int x, int y) {
  const std::int64_t at = y * stage.map.inverse_depth.stride + x;
  const Verdict verdict = stage.seeing == nullptr ? Verdict::kept : verdict_of(stage, at);
  if (stage.seeing != nullptr) {
    stage.verdicts.row(y)[x] = static_cast<std::uint8_t>(verdict);
    stage.agreeing_out.row(y)[x] = verdict == Verdict::kept ? stage.agreeing[at] : 0;
  }
  float* normal = stage.normals.row(y) + 3 * x;
  if (verdict != Verdict::kept) {
    stage.depth.row(y)[x] = std::numeric_limits<float>::quiet_NaN();
    normal[0] = normal[1] = normal[2] = 0;
    return;
  }
  const float depth = std::clamp(1 / stage.map.inverse_depth.data[at], stage.nearest, stage.farthest);
  const float along_x = stage.map.slope_x[at] * depth;
  const float along_y = stage.map.slope_y[at] * depth;
  const float nx = along_x * stage.pinhole.fx;
  const float ny = along_y * stage.pinhole.fy;
  const float nz = 1 - along_x * (static_cast<float>(x) - stage.pinhole.cx) -
                   along_y * (static_cast<float>(y) - stage.pinhole.cy);
  const float scale = -1 / std::sqrt(nx * nx + ny * ny + nz * nz);
  stage.depth.row(y)[x] = depth;
  normal[0] = nx * scale;
  normal[1] = ny * scale;
  normal[2] = nz * scale;
}

VG_HOST_DEVICE inline void compute(const CountVerdicts& stage, int /*column*/, int y) {
  std::array<int, verdict_count> counts{};
  for (int x = 0; x < stage.verdicts.width; ++x) ++counts[stage.verdicts.row(y)[x]];
  for (int i = 0; i < verdict_count; ++i) stage.of_rows.row(y)[i] = counts[i];
}

}  // namespace vergence::multiview
