#include "vergence/preview.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

#include "io/robust_range.h"
#include "vergence/error.h"

namespace vergence {
namespace {

using Rgb = std::array<std::uint8_t, 3>;

constexpr std::size_t ramp_steps = 1024;

std::uint8_t encode_srgb(double linear) {
  linear = std::clamp(linear, 0.0, 1.0);
  const double encoded = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  return static_cast<std::uint8_t>(std::lround(255 * encoded));
}

/// The matrices are those that define Björn Ottosson's Oklab colour space.
Rgb from_oklab(double lightness, double a, double b) {
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {encode_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          encode_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          encode_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

/// Lightness and hue change evenly, so equal steps in disparity look equal, also when printed in grey.
std::array<Rgb, ramp_steps> colour_ramp() {
  std::array<Rgb, ramp_steps> ramp{};
  for (std::size_t step = 0; step < ramp_steps; ++step) {
    const double along = static_cast<double>(step) / (ramp_steps - 1);
    const double hue = std::lerp(270.0, 470.0, along) * std::numbers::pi / 180;
    const double chroma = 0.13 + 0.04 * std::sin(along * std::numbers::pi);  // sRGB has less at both ends.
    ramp.at(step) = from_oklab(std::lerp(0.27, 0.96, along), chroma * std::cos(hue), chroma * std::sin(hue));
  }
  return ramp;
}

}  // namespace

Image<std::uint8_t> disparity_preview(Context& context, ImageView disparity) {
  if (disparity.type != ElementType::f32) {
    throw InvalidType(
        fmt::format("disparity_preview: the map is {}, but must be f32", to_string(disparity.type)));
  }
  const Shape& shape = disparity.shape;
  if (shape.channels != 1 || shape.batch != 1) {
    throw InvalidArgument(fmt::format(
        "disparity_preview: the map is {}, but must be one image of one channel", to_string(shape)));
  }
  Image<float> host(context, shape, {.memory = Memory::host});
  copy(context, disparity, host);
  const std::span<const float> values(host.data(), static_cast<std::size_t>(shape.width * shape.height));
  const auto [low, high] = io::robust_range(values);

  static const auto ramp = colour_ramp();
  Image<std::uint8_t> preview(context, {shape.width, shape.height, 3}, {.memory = Memory::host});
  std::uint8_t* pixel = preview.data();
  for (const float value : values) {
    Rgb colour{};
    if (std::isfinite(value)) {
      const double along = low < high ? std::clamp((value - low) / (high - low), 0.0, 1.0) : 0.5;
      colour = ramp.at(static_cast<std::size_t>(std::lround(along * (ramp_steps - 1))));
    }
    pixel = std::ranges::copy(colour, pixel).out;
  }
  return preview;
}

}  // namespace vergence
