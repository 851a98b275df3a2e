// The prior for blank surfaces: a plane through the reliable pixels around them.
#pragma once

#include <cmath>

#include "mvs/pictures_math.h"

namespace vergence::multiview {

/// Inverse depth at the doubtful pixel, and its slopes.
struct Span {
  float inverse_depth;
  float slope_x;
  float slope_y;
};

/// Not at the rim of the matched area, where a window takes its depth from what lies beside it.
VG_HOST_DEVICE inline bool is_reliable(const SpanBlanks& stage, std::int64_t at) {
  const auto is_sure = [&](std::int64_t offset) {
    return stage.in.doubt[at + offset] <= stage.tuning.most_anchor_doubt;
  };
  const std::int64_t across = stage.tuning.rim;
  const std::int64_t down = across * stage.in.inverse_depth.stride;
  return is_sure(0) && is_sure(-across) && is_sure(across) && is_sure(-down) && is_sure(down);
}

/// The nearest reliable pixel in each direction from a doubtful one.
class Anchors {
 public:
  static constexpr int directions = 24;

  VG_HOST_DEVICE Anchors(const SpanBlanks& stage, int x, int y) {
    const Plane<float>& map = stage.in.inverse_depth;
    for (int direction = 0; direction < directions; ++direction) {
      // Around a square, whose steps are a whole pixel on the longer axis.
      const float along = static_cast<float>(direction % 6 - 3) / 3;
      const int side = direction / 6;
      const float step_x = side == 0 ? 1 : side == 1 ? -along : side == 2 ? -1 : along;
      const float step_y = side == 0 ? along : side == 1 ? 1 : side == 2 ? -along : -1;
      for (int length = 1;; length += 1 + length / 48) {
        const int dx = static_cast<int>(step_x * static_cast<float>(length));
        const int dy = static_cast<int>(step_y * static_cast<float>(length));
        if (x + dx < 0 || x + dx >= map.width || y + dy < 0 || y + dy >= map.height) break;
        const std::int64_t at = (y + dy) * map.stride + x + dx;
        if (!is_reliable(stage, at)) continue;
        anchors_[count_++] = {static_cast<float>(dx),
                              static_cast<float>(dy),
                              {map.data[at], stage.in.slope_x[at], stage.in.slope_y[at]},
                              direction};
        break;
      }
    }
  }

  VG_HOST_DEVICE int count() const { return count_; }

  /// The plane of one anchor.
  VG_HOST_DEVICE Span continued(int i) const {
    const Anchor& anchor = anchors_[i];
    const Span& own = anchor.own;
    return {own.inverse_depth - own.slope_x * anchor.x - own.slope_y * anchor.y, own.slope_x, own.slope_y};
  }

  /// The least-squares plane through the anchors whose bits are set. Its inverse depth is 0 if they lie in
  /// line.
  VG_HOST_DEVICE Span through(std::uint32_t chosen) const {
    float n = 0;
    float mean_x = 0;
    float mean_y = 0;
    float mean = 0;
    each(chosen, [&](const Anchor& anchor) {
      n += 1;
      mean_x += anchor.x;
      mean_y += anchor.y;
      mean += anchor.own.inverse_depth;
    });
    if (n < 3) return {};
    mean_x /= n;
    mean_y /= n;
    mean /= n;
    float xx = 0;
    float xy = 0;
    float yy = 0;
    float wx = 0;
    float wy = 0;
    each(chosen, [&](const Anchor& anchor) {
      const float x = anchor.x - mean_x;
      const float y = anchor.y - mean_y;
      xx += x * x;
      xy += x * y;
      yy += y * y;
      wx += (anchor.own.inverse_depth - mean) * x;
      wy += (anchor.own.inverse_depth - mean) * y;
    });
    const float determinant = xx * yy - xy * xy;
    if (determinant <= 0.01F * (xx + yy) * (xx + yy)) return {};
    const float slope_x = (wx * yy - wy * xy) / determinant;
    const float slope_y = (wy * xx - wx * xy) / determinant;
    return {mean - slope_x * mean_x - slope_y * mean_y, slope_x, slope_y};
  }

  struct Support {
    float score;
    std::uint32_t inliers;
  };

  /// An anchor before the plane may hide it, but one behind it speaks against it. One that merely touches it
  /// may be another object's outline, so only one that lies flat on it scores.
  VG_HOST_DEVICE Support support(const Span& span, float per_reach, const PriorTuning& tuning) const {
    constexpr float flat_over_pixels = 8;
    Support found{};
    int first = -1;
    int last = -1;
    int widest_gap = 0;
    for (int i = 0; i < count_; ++i) {
      const Anchor& anchor = anchors_[i];
      const Span& own = anchor.own;
      const float lift =
          (own.inverse_depth - span.inverse_depth - span.slope_x * anchor.x - span.slope_y * anchor.y) *
          per_reach;
      if (lift < -2) found.score -= tuning.behind_penalty;
      if (std::abs(lift) >= 1) continue;
      const float tilt =
          (std::abs(own.slope_x - span.slope_x) + std::abs(own.slope_y - span.slope_y)) * per_reach;
      if (tilt * flat_over_pixels < 1) found.score += 1 - lift * lift;
      found.inliers |= 1U << i;
      if (first < 0) first = last = anchor.direction;
      widest_gap = std::max(widest_gap, anchor.direction - last);
      last = anchor.direction;
    }
    // A plane is trusted between its anchors, not beyond them.
    const bool surrounds = std::max(widest_gap, first + directions - last) <= directions / 2;
    return surrounds ? found : Support{};
  }

 private:
  struct Anchor {
    float x;
    float y;
    Span own;
    int direction;
  };

  template <class Body>
  VG_HOST_DEVICE void each(std::uint32_t chosen, const Body& body) const {
    for (int i = 0; chosen != 0; ++i, chosen >>= 1) {
      if ((chosen & 1) != 0) body(anchors_[i]);
    }
  }

  std::array<Anchor, directions> anchors_;
  int count_ = 0;
};

VG_HOST_DEVICE inline Span best_span(const SpanBlanks& stage, int x, int y) {
  const Anchors anchors(stage, x, y);
  const int count = anchors.count();
  const float per_reach = stage.pixels_per_inverse_depth / stage.tuning.reach;
  Span best{};
  Anchors::Support most{stage.tuning.least_score, 0};
  const auto offer = [&](const Span& span) {
    if (span.inverse_depth <= 0) return;
    const Anchors::Support support = anchors.support(span, per_reach, stage.tuning);
    if (support.score <= most.score) return;
    best = span;
    most = support;
  };
  for (int i = 0; i < count; ++i) {
    if ((i + x + y) % 2 == 0) offer(anchors.continued(i));
    // Triangles of every shape come up among neighbouring pixels, and the search spreads the best.
    const int first_gap = 1 + (i * 5 + x * 3 + y * 7) % (count / 3 + 1);
    const int second_gap = 1 + (i * 3 + x * 7 + y * 2) % (count / 2 + 1);
    offer(anchors.through(1U << i | 1U << (i + first_gap) % count |
                          1U << (i + first_gap + second_gap) % count));
  }
  offer(anchors.through(most.inliers));
  return best;
}

VG_HOST_DEVICE inline void compute(const SpanBlanks& stage, int x, int y) {
  const std::int64_t at = y * stage.in.inverse_depth.stride + x;
  const Span span = !is_reliable(stage, at)
                        ? best_span(stage, x, y)
                        : Span{stage.in.inverse_depth.data[at], stage.in.slope_x[at], stage.in.slope_y[at]};
  stage.out.inverse_depth.data[at] = span.inverse_depth;
  stage.out.slope_x[at] = span.slope_x;
  stage.out.slope_y[at] = span.slope_y;
}

}  // namespace vergence::multiview
