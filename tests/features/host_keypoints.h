// Keypoints on the host, and how those of two pictures correspond.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <span>

#include "support/blob_scene.h"
#include "vergence/match.h"
#include "vergence/surf.h"

namespace vergence::test {

struct Keypoint {
  Point at;
  float size;
  float angle;
  float response;
  std::array<float, 4> covariance;
  int octave;
  int sign;
  std::vector<float> descriptor;

  bool operator==(const Keypoint&) const = default;
};

using HostKeypoints = std::vector<Keypoint>;

/// Also checks that the rows past the count hold zeros.
inline HostKeypoints on_host(Context& context, const Keypoints& found) {
  const auto xy = to_host(context, found.xy);
  const auto size = to_host(context, found.size);
  const auto angle = to_host(context, found.angle);
  const auto response = to_host(context, found.response);
  const auto covariance = to_host(context, found.covariance);
  const auto octave = to_host(context, found.octave);
  const auto sign = to_host(context, found.sign);
  const auto descriptors = to_host(context, found.descriptors);
  const std::int64_t count = found.count(context);
  const Keypoint unused{{}, 0, 0, 0, {}, 0, 0, std::vector<float>(descriptors.width())};
  HostKeypoints all;
  for (std::int64_t i = 0; i < xy.height(); ++i) {
    const float* ellipse = covariance.row(i);
    const float* values = descriptors.row(i);
    const Keypoint one{{xy.row(i)[0], xy.row(i)[1]},
                       *size.row(i),
                       *angle.row(i),
                       *response.row(i),
                       {ellipse[0], ellipse[1], ellipse[2], ellipse[3]},
                       *octave.row(i),
                       *sign.row(i),
                       {values, values + descriptors.width()}};
    if (i < count) all.push_back(one);
    EXPECT_TRUE(i < count || one == unused) << "row " << i;
  }
  return all;
}

inline HostKeypoints surf_of(Context& context, const ImageView& image, const SurfOptions& options = {}) {
  return on_host(context, surf(context, image, options));
}

inline std::vector<std::pair<Keypoint, Keypoint>> matched_pairs(Context& context, const Keypoints& a,
                                                                const Keypoints& b) {
  const HostKeypoints before = on_host(context, a);
  const HostKeypoints after = on_host(context, b);
  const Matches matches = match(context, a, b);
  const auto indices = to_host(context, matches.indices);
  const std::int64_t count = matches.count(context);
  std::vector<std::pair<Keypoint, Keypoint>> pairs;
  pairs.reserve(count);
  for (std::int64_t i = 0; i < count; ++i)
    pairs.emplace_back(before[indices.row(i)[0]], after[indices.row(i)[1]]);
  return pairs;
}

/// The nearest to `at` within `reach` whose size is within a fifth of `size`, or null.
inline const Keypoint* twin_among(const HostKeypoints& keypoints, Point at, double size, double reach) {
  const Keypoint* nearest = nullptr;
  for (const Keypoint& one : keypoints) {
    if (std::norm(one.at - at) > reach * reach || std::abs(std::log(one.size / size)) > 0.2) continue;
    reach = std::abs(one.at - at);
    nearest = &one;
  }
  return nearest;
}

/// The share of the keypoints found again in a noisy copy whose errors lie in their 95% ellipses.
inline double share_in_ellipses(const HostKeypoints& clean, const HostKeypoints& noisy) {
  int found = 0;
  int inside = 0;
  for (const Keypoint& one : clean) {
    const Keypoint* twin = twin_among(noisy, one.at, one.size, 2);
    if (twin == nullptr) continue;
    const auto [xx, xy, yx, yy] = twin->covariance;
    const double x = (twin->at - one.at).real();
    const double y = (twin->at - one.at).imag();
    ++found;
    inside += (yy * x * x - (xy + yx) * x * y + xx * y * y) / (xx * yy - xy * yx) < 5.991 ? 1 : 0;
  }
  EXPECT_GT(found, 0.6 * static_cast<double>(clean.size()));
  return static_cast<double>(inside) / found;
}

}  // namespace vergence::test
