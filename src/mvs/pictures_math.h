// Turns a caller's picture into the levels of a pyramid, one pixel at a time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "mvs/stages.h"

namespace vergence::multiview {

VG_HOST_DEVICE inline int byte_of(std::uint32_t word, int index) {
  return static_cast<int>(word >> (8 * index) & 255);
}

VG_HOST_DEVICE inline int colour_gap(std::uint32_t a, std::uint32_t b) {
  int sum = 0;
  for (int i = 0; i < 4; ++i)
    sum += std::max(byte_of(a, i), byte_of(b, i)) - std::min(byte_of(a, i), byte_of(b, i));
  return sum;
}

/// Red, green or blue.
VG_HOST_DEVICE inline int sample_of(const Picture& picture, int x, int y, int channel) {
  const int index = x * picture.channels + (picture.channels < 3 ? 0 : channel);
  const std::byte* row = picture.rows.row(y);
  return picture.is_16_bit ? reinterpret_cast<const std::uint16_t*>(row)[index]
                           : static_cast<int>(row[index]);
}

VG_HOST_DEVICE inline void compute(const FindBrightest& stage, int /*column*/, int y) {
  int brightest = 0;
  for (int x = 0; x < stage.picture.rows.width; ++x) {
    for (int channel = 0; channel < 3; ++channel)
      brightest = std::max(brightest, sample_of(stage.picture, x, y, channel));
  }
  stage.of_rows[y] = brightest;
}

/// The input pixels under an output pixel. Lengths are in steps that make both sizes of pixel whole.
struct Footprint {
  VG_HOST_DEVICE Footprint(int index, int in_size, int out_size)
      : begin(std::int64_t{std::clamp(index, 0, out_size - 1)} * in_size), length(in_size), pixel(out_size) {}

  VG_HOST_DEVICE int first() const { return static_cast<int>(begin / pixel); }
  VG_HOST_DEVICE bool reaches(int i) const { return i * pixel < begin + length; }
  VG_HOST_DEVICE float share(int i) const {
    return static_cast<float>(std::min((i + 1) * pixel, begin + length) - std::max(i * pixel, begin)) /
           static_cast<float>(length);
  }

  std::int64_t begin;
  std::int64_t length;
  std::int64_t pixel;
};

VG_HOST_DEVICE inline std::array<float, 3> mean_colour(const Picture& picture, int x, int y,
                                                       const Extent& out) {
  std::array<float, 3> colour{};
  const auto add = [&](int column, int row, float share) {
    for (int c = 0; c < 3; ++c) colour[c] += share * static_cast<float>(sample_of(picture, column, row, c));
  };
  if (out.width == picture.rows.width && out.height == picture.rows.height) {
    add(std::clamp(x, 0, out.width - 1), std::clamp(y, 0, out.height - 1), 1);
    return colour;
  }
  const Footprint columns(x, picture.rows.width, out.width);
  const Footprint rows(y, picture.rows.height, out.height);
  for (int row = rows.first(); rows.reaches(row); ++row) {
    for (int column = columns.first(); columns.reaches(column); ++column) {
      add(column, row, columns.share(column) * rows.share(row));
    }
  }
  return colour;
}

VG_HOST_DEVICE inline void compute(const PackColours& stage, int column, int row) {
  const int x = column - stage.border;
  const int y = row - stage.border;
  const auto [red, green, blue] = mean_colour(stage.picture, x, y, {stage.out.width, stage.out.height});
  const auto level = [&](float value) {
    return static_cast<std::uint32_t>(std::min(value * stage.gain + 0.5F, 255.0F));
  };
  const float grey = green + 0.299F * (red - green) + 0.114F * (blue - green);
  stage.out.row(y)[x] = level(red) | level(green) << 8 | level(blue) << 16 | level(grey) << 24;
}

VG_HOST_DEVICE inline void compute(const HalveColours& stage, int column, int row) {
  const int x = std::clamp(column - margin, 0, stage.out.width - 1);
  const int y = std::clamp(row - margin, 0, stage.out.height - 1);
  // Weights of 1, 3, 3 and 1 on each axis, for two bytes at once. A plain mean of four would alias.
  const auto mean = [&](int shift) {
    constexpr std::uint32_t even = 0x00ff00ff;
    const auto blend = [](const auto& at) { return at(-1) + 3 * (at(0) + at(1)) + at(2); };
    const std::uint32_t sum = blend([&](int dy) {
      return blend([&](int dx) { return stage.in.row(2 * y + dy)[2 * x + dx] >> shift & even; });
    });
    return ((sum + 0x00200020) >> 6 & even) << shift;
  };
  stage.out.row(row - margin)[column - margin] = mean(0) | mean(8);
}

VG_HOST_DEVICE inline void compute(const PackQuads& stage, int column, int row) {
  const std::uint32_t* top = stage.colours.row(row - margin) + (column - margin);
  const std::uint32_t* bottom = top + stage.colours.stride;
  stage.out.row(row - margin)[column - margin] =
      top[0] >> 24 | top[1] >> 24 << 8 | bottom[0] >> 24 << 16 | bottom[1] >> 24 << 24;
}

}  // namespace vergence::multiview
