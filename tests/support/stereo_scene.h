// Renders rectified pairs of textured planes, with exact disparity.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <vector>

#include "vergence/image_view.h"

namespace vergence::test {

/// Covers `region` of the left view, or everything. Its disparity is `disparity` at the left view's origin.
struct Surface {
  float disparity = 0;
  float per_column = 0;
  float per_row = 0;
  Region region{-1'000'000, -1'000'000, 2'000'000, 2'000'000};
  float brightness = 120;
  float contrast = 60;
};

class StereoScene {
 public:
  StereoScene(const Shape& size, const std::vector<Surface>& surfaces, float noise = 1) : shape(size) {
    std::minstd_rand random(7);
    // The standard's distributions give other numbers in other releases of the library.
    const auto sensor = [&] {
      return (static_cast<float>(random() - 1) / 0x1p30F - 1) * std::sqrt(3.0F) * noise;
    };
    for (const bool is_right : {false, true}) {
      for (int y = 0; y < shape.height; ++y) {
        for (int x = 0; x < shape.width; ++x) {
          const Hit hit = nearest(surfaces, x, y, is_right);
          if (!is_right) truth.push_back(hit.disparity);
          const float shade = surfaces[hit.surface].contrast * texture(hit.x, y, hit.surface);
          for (int c = 0; c < shape.channels; ++c) {
            const float value = surfaces[hit.surface].brightness + shade + sensor();
            (is_right ? right : left).push_back(std::lround(std::clamp(value, 0.0F, 255.0F)));
          }
        }
      }
    }
  }

  ImageView left_view() const { return view_of(left.data(), shape); }
  ImageView right_view() const { return view_of(right.data(), shape); }

  Shape shape;
  std::vector<std::uint8_t> left;
  std::vector<std::uint8_t> right;
  std::vector<float> truth;

 private:
  struct Hit {
    int surface = 0;
    float x = 0;  ///< In the left view.
    float disparity = -1e9F;
  };

  static Hit nearest(const std::vector<Surface>& surfaces, int x, int y, bool is_right) {
    Hit hit;
    for (int i = 0; i < std::ssize(surfaces); ++i) {
      const Surface& surface = surfaces[i];
      const Region& region = surface.region;
      const float at_column_0 = surface.disparity + surface.per_row * y;
      const float left_x = is_right ? (x + at_column_0) / (1 - surface.per_column) : x;
      const float disparity = at_column_0 + surface.per_column * left_x;
      const bool covers = left_x + 0.5F >= region.x && left_x + 0.5F < region.x + region.width &&
                          y >= region.y && y < region.y + region.height;
      if (covers && disparity > hit.disparity) hit = {i, left_x, disparity};
    }
    return hit;
  }

  /// From -1 to 1.
  static float lattice(int x, int y, std::uint32_t seed) {
    std::uint32_t hash = x * 0x9E3779B1U + y * 0x85EBCA77U + seed * 0xC2B2AE3DU;
    for (int round = 0; round < 2; ++round) hash = (hash ^ (hash >> 15)) * 0x2C1B3C6DU;
    return static_cast<float>(hash >> 8) / (1 << 23) - 1;
  }

  static float texture(float x, float y, int surface) {
    float sum = 0;
    for (const int period : {2, 5}) {
      const float u = x / period;
      const float v = y / period;
      const auto column = static_cast<int>(std::floor(u));
      const auto row = static_cast<int>(std::floor(v));
      const auto along = [&](int at) {
        const std::uint32_t seed = 8 * surface + period;
        return std::lerp(lattice(column, at, seed), lattice(column + 1, at, seed), u - column);
      };
      sum += std::lerp(along(row), along(row + 1), v - row);
    }
    return sum;
  }
};

/// A wall, a road and three boxes, with disparities below `max_disparity`.
inline StereoScene street(const Shape& shape, int max_disparity) {
  const auto range = static_cast<float>(max_disparity);
  const std::int64_t w = shape.width;
  const std::int64_t h = shape.height;
  return {
      shape,
      {{.disparity = 0.1F * range, .per_column = 0.05F * range / w},
       {.disparity = -0.6F * range, .per_row = 1.5F * range / h, .brightness = 90, .contrast = 25},
       {.disparity = 0.4F * range, .region = {w / 4, h / 4, w / 6, h / 3}, .brightness = 170},
       {.disparity = 0.6F * range, .region = {w / 2, h / 3, w / 8, h / 3}, .brightness = 60, .contrast = 15},
       {.disparity = 0.3F * range, .region = {3 * w / 4, h / 8, w / 6, h / 4}, .contrast = 40}}};
}

}  // namespace vergence::test
