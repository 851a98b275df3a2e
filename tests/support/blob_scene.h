// A wall of soft blobs, which can be photographed exactly from any angle and distance.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdint>
#include <random>
#include <vector>

#include "vergence/image_view.h"

namespace vergence::test {

using Point = std::complex<double>;

struct Blob {
  Point centre;
  double sigma;
  /// In grey levels, from a middle grey.
  double height;
};

struct GreyPicture {
  Shape shape;
  std::vector<std::uint8_t> pixels;

  ImageView view() const { return view_of(pixels.data(), shape); }
};

struct BlobScene {
  BlobScene(const Shape& size, std::vector<Blob> given) : shape(size), blobs(std::move(given)) {}
  explicit BlobScene(const Shape& size, unsigned seed = 1) : shape(size) {
    std::mt19937 random(seed);
    const auto share = [&] { return static_cast<double>(random()) / 0x1p32; };
    for (std::int64_t i = 0; i < size.width * size.height / 40; ++i) {
      const Point centre{share() * static_cast<double>(size.width),
                         share() * static_cast<double>(size.height)};
      const double sigma = 1.5 / std::sqrt(0.03 + share());
      blobs.push_back({centre, sigma, (share() - 0.5) * 100});
    }
  }

  /// Where a point goes when the scene is multiplied by `turn` about its middle.
  Point moved(Point point, Point turn) const {
    const Point middle(static_cast<double>(shape.width - 1) / 2, static_cast<double>(shape.height - 1) / 2);
    return middle + (point - middle) * turn;
  }

  GreyPicture photograph(Point turn = 1, double noise = 0) const {
    std::vector<double> levels(shape.width * shape.height, 128);
    for (const Blob& blob : blobs) {
      const Point centre = moved(blob.centre, turn);
      const double sigma = blob.sigma * std::abs(turn);
      const auto [left, across] = bell(centre.real(), sigma, shape.width);
      const auto [top, down] = bell(centre.imag(), sigma, shape.height);
      for (std::size_t y = 0; y < down.size(); ++y) {
        double* row = levels.data() + (top + y) * shape.width + left;
        for (std::size_t x = 0; x < across.size(); ++x) row[x] += blob.height * down[y] * across[x];
      }
    }
    std::mt19937 random(static_cast<unsigned>(1000 * noise));
    std::normal_distribution<double> normal;
    GreyPicture picture{shape, {}};
    for (const double level : levels) {
      const double noisy = noise > 0 ? level + noise * normal(random) : level;
      picture.pixels.push_back(static_cast<std::uint8_t>(std::clamp(noisy + 0.5, 0.0, 255.0)));
    }
    return picture;
  }

  Shape shape;
  std::vector<Blob> blobs;

 private:
  /// The first pixel that it reaches, and its values from there on.
  static std::pair<std::int64_t, std::vector<double>> bell(double centre, double sigma, std::int64_t side) {
    const auto first = std::clamp<std::int64_t>(std::lround(centre - 3.5 * sigma), 0, side);
    std::vector<double> values;
    for (auto i = first; i < side && static_cast<double>(i) < centre + 3.5 * sigma; ++i)
      values.push_back(std::exp(-std::pow((static_cast<double>(i) - centre) / sigma, 2) / 2));
    return {first, values};
  }
};

}  // namespace vergence::test
