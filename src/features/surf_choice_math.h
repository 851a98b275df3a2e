// Which candidates become keypoints, and in what order.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>

#include "features/surf_stages.h"

namespace vergence::surf_stages {

/// The stronger first. Only candidates that are alike in every way tie.
VG_HOST_DEVICE inline bool comes_before(const Candidate& a, const Candidate& b) {
  if (a.response != b.response) return a.response > b.response;
  if (a.y != b.y) return a.y < b.y;
  if (a.x != b.x) return a.x < b.x;
  return a.size != b.size ? a.size < b.size : a.octave < b.octave;
}

/// The rows of the result that a cell fills.
struct Share {
  int first_row;
  int rows;
};

/// Cells get equal shares of `capacity`, as far as their `counts` of candidates allow.
VG_HOST_DEVICE inline Share share_of(int cell, const int* counts, int cells, int capacity) {
  int level = 0;
  int spare = 0;
  // What the sparse cells cannot use raises the level of the others.
  while (true) {
    int crowded = 0;
    spare = capacity;
    for (int other = 0; other < cells; ++other) {
      spare -= std::min(counts[other], level);
      crowded += counts[other] > level ? 1 : 0;
    }
    if (crowded == 0 || spare < crowded) break;
    level += spare / crowded;
  }
  // A stride of the golden ratio scatters the last few over the image.
  int stride = cells * 618 / 1000;
  while (std::gcd(stride, cells) != 1) ++stride;
  Share share{};
  for (int turn = 0; turn < cells; ++turn) {
    const int other = turn * stride % cells;
    const bool takes_spare = counts[other] > level && spare-- > 0;
    const int rows = std::min(counts[other], level) + (takes_spare ? 1 : 0);
    if (other < cell) share.first_row += rows;
    if (other == cell) share.rows = rows;
  }
  return share;
}

VG_HOST_DEVICE inline DataFault fault_of(const Detect& stage) {
  return stage.image == nullptr ? DataFault::none : stage.image->fault;
}

/// An image that is at fault has room for no keypoint.
VG_HOST_DEVICE inline int capacity_of(const Detect& stage) {
  return fault_of(stage) == DataFault::none ? stage.out.capacity : 0;
}

/// An empty candidate gives a row of zeros.
VG_HOST_DEVICE inline void write_keypoint(const KeypointColumns& out, int row, const Candidate& candidate) {
  out.xy[2 * row] = candidate.x;
  out.xy[2 * row + 1] = candidate.y;
  out.size[row] = candidate.size;
  out.angle[row] = 0;
  out.response[row] = candidate.response;
  float* covariance = out.covariance + 4 * row;
  const float xx = candidate.xx.value();
  const float yy = candidate.yy.value();
  covariance[0] = xx;
  covariance[1] = covariance[2] = static_cast<float>(candidate.correlation) / Candidate::whole_correlation *
                                  std::sqrt(xx) * std::sqrt(yy);
  covariance[3] = yy;
  out.octave[row] = candidate.octave;
  out.sign[row] = candidate.size == 0 ? 0 : 2 * candidate.is_dark - 1;
}

}  // namespace vergence::surf_stages
