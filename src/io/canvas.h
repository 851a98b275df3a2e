// An RGB picture on the host, with smooth lines and circles.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "vergence/image.h"

namespace vergence::io {

class Canvas {
 public:
  using Colour = std::array<std::uint8_t, 3>;

  /// In pixels. Any value is allowed: what is outside the picture or not finite is not drawn.
  struct Point {
    double x;
    double y;
  };

  /// It starts black. Strokes are wider on a large one, so that they show when it is scaled to a screen.
  Canvas(Context& context, std::int64_t width, std::int64_t height);

  double stroke_width() const { return stroke_width_; }

  /// Pastes a u8, u16 or f32 picture on any device at the top, from the column `left` on.
  void paste(Context& context, const ImageView& picture, std::int64_t left);
  void draw_line(Point from, Point to, Colour colour);
  void draw_circle(Point centre, double radius, Colour colour);

  Image<std::uint8_t> finish() && { return std::move(pixels_); }

 private:
  /// Paints the pixels of a row between two values of x, by their distance from the middle of a stroke.
  template <class Distance>
  void paint(std::int64_t y, double left, double right, Colour colour, Distance distance_at);
  /// How far from its middle a stroke leaves any paint.
  double reach() const { return (stroke_width_ + 1) / 2; }

  Image<std::uint8_t> pixels_;
  double stroke_width_;
};

}  // namespace vergence::io
