#include "io/canvas.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <type_traits>
#include <vector>

#include "io/robust_range.h"

namespace vergence::io {
namespace {

constexpr double pixels_per_stroke_width = 1200;
/// Enough values to find a percentile by.
constexpr std::int64_t most_ranked_pixels = 1 << 20;

/// The whole numbers from `low` to `high` that are also from 0 to below `size`.
auto whole_numbers(double low, double high, std::int64_t size) {
  const double first = std::max(std::ceil(low), 0.0);
  const double end = std::min(std::floor(high) + 1, static_cast<double>(size));
  if (first < end) return std::views::iota(static_cast<std::int64_t>(first), static_cast<std::int64_t>(end));
  return std::views::iota(std::int64_t{0}, std::int64_t{0});
}

template <class T>
std::pair<double, double> shown_range(const Image<T>& picture, int colours) {
  if constexpr (std::is_same_v<T, std::uint8_t>) {
    return {0, 255};
  } else {
    const std::int64_t pixels = picture.width() * picture.height();
    std::vector<float> values;
    for (std::int64_t pixel = 0; pixel < pixels; pixel += pixels / most_ranked_pixels | 1) {
      std::copy_n(picture.data() + pixel * picture.channels(), colours, std::back_inserter(values));
    }
    return robust_range(values);
  }
}

template <class T>
void paste_as(Context& context, const ImageView& view, std::int64_t left, Image<std::uint8_t>& target) {
  Image<T> picture(context, view.shape, {Memory::host});
  copy(context, view, picture);
  const int colours = picture.channels() < 3 ? 1 : 3;
  const auto [low, high] = shown_range(picture, colours);
  const double gain = low < high ? 255 / (high - low) : 0;
  const double black = low < high ? 0.5 : 128;
  for (std::int64_t y = 0; y < picture.height(); ++y) {
    std::uint8_t* shown = target.row(y) + 3 * left;
    for (std::int64_t x = 0; x < picture.width(); ++x) {
      const T* pixel = picture.row(y) + x * picture.channels();
      for (int colour = 0; colour < 3; ++colour) {
        const double level = black + gain * (pixel[colours == 1 ? 0 : colour] - low);
        *shown++ = level > 0 ? static_cast<std::uint8_t>(std::min(level, 255.0)) : 0;  // NaN is black.
      }
    }
  }
}

}  // namespace

Canvas::Canvas(Context& context, std::int64_t width, std::int64_t height)
    : pixels_(context, {width, height, 3}, {Memory::host}),
      stroke_width_(std::max(static_cast<double>(std::max(width, height)) / pixels_per_stroke_width, 1.0)) {
  std::fill_n(pixels_.data(), 3 * width * height, 0);
}

void Canvas::paste(Context& context, const ImageView& picture, std::int64_t left) {
  if (picture.type == ElementType::u8) {
    paste_as<std::uint8_t>(context, picture, left, pixels_);
  } else if (picture.type == ElementType::u16) {
    paste_as<std::uint16_t>(context, picture, left, pixels_);
  } else {
    paste_as<float>(context, picture, left, pixels_);
  }
}

template <class Distance>
void Canvas::paint(std::int64_t y, double left, double right, Colour colour, Distance distance_at) {
  for (const std::int64_t x : whole_numbers(left, right, pixels_.width())) {
    const double cover = std::min(reach() - distance_at(static_cast<double>(x)), 1.0);
    if (!(cover > 0)) continue;
    std::uint8_t* value = pixels_.row(y) + 3 * x;
    for (const std::uint8_t paint : colour) {
      *value = static_cast<std::uint8_t>(std::lround(*value + cover * (paint - *value)));
      ++value;
    }
  }
}

void Canvas::draw_line(Point from, Point to, Colour colour) {
  const double dx = to.x - from.x;
  const double dy = to.y - from.y;
  const double squared_length = dx * dx + dy * dy;
  if (!std::isfinite(squared_length) || squared_length == 0) return;
  const auto [top, bottom] = std::minmax(from.y, to.y);
  for (const std::int64_t y : whole_numbers(top - reach(), bottom + reach(), pixels_.height())) {
    const double down = static_cast<double>(y) - from.y;
    // Where the line enters and leaves the band that reaches this row.
    const double enters = dy == 0 ? from.x : from.x + dx * std::clamp((down - reach()) / dy, 0.0, 1.0);
    const double leaves = dy == 0 ? to.x : from.x + dx * std::clamp((down + reach()) / dy, 0.0, 1.0);
    paint(y, std::min(enters, leaves) - reach(), std::max(enters, leaves) + reach(), colour, [&](double x) {
      const double along = std::clamp(((x - from.x) * dx + down * dy) / squared_length, 0.0, 1.0);
      const Point away{x - from.x - along * dx, down - along * dy};
      return std::sqrt(away.x * away.x + away.y * away.y);
    });
  }
}

void Canvas::draw_circle(Point centre, double radius, Colour colour) {
  if (!std::isfinite(centre.x + centre.y + radius) || radius < 0) return;
  const double outer = radius + reach();
  const double inner = std::max(radius - reach(), 0.0);
  for (const std::int64_t y : whole_numbers(centre.y - outer, centre.y + outer, pixels_.height())) {
    const double down = static_cast<double>(y) - centre.y;
    const auto half_chord = [&](double of) { return std::sqrt(std::max(of * of - down * down, 0.0)); };
    const auto distance = [&](double x) {
      return std::abs(std::sqrt((x - centre.x) * (x - centre.x) + down * down) - radius);
    };
    const double outside = half_chord(outer);
    const double inside = half_chord(inner);
    if (inside == 0) {
      paint(y, centre.x - outside, centre.x + outside, colour, distance);
    } else {
      paint(y, centre.x - outside, centre.x - inside, colour, distance);
      paint(y, centre.x + inside, centre.x + outside, colour, distance);
    }
  }
}

}  // namespace vergence::io
