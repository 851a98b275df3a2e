// Pictures on the host, and the same in any layout on any device.
#pragma once

#include <gtest/gtest.h>
#include <hwy/highway.h>

#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "core/bytes.h"
#include "core/random_layout.h"

namespace vergence::test {

/// Tight and interleaved.
struct Picture {
  Picture(ElementType of_type, const Shape& of_shape)
      : type(of_type),
        shape(of_shape),
        bytes(shape.width * shape.height * shape.channels * shape.batch * element_size(type)) {}
  Picture(Context& context, const ImageView& any) : Picture(any.type, any.shape) {
    copy(context, any, view());
  }

  MutableImageView view() {
    return {reinterpret_cast<std::byte*>(bytes.data()), type, Device::cpu(), shape,
            detail::interleaved_strides(shape, type, 0)};
  }
  ImageView view() const { return const_cast<Picture*>(this)->view(); }

  std::int64_t size() const { return std::ssize(bytes) / static_cast<std::int64_t>(element_size(type)); }
  std::int64_t index(std::int64_t x, std::int64_t y, std::int64_t channel = 0, std::int64_t image = 0) const {
    return ((image * shape.height + y) * shape.width + x) * shape.channels + channel;
  }
  template <class T>
  T* values() {
    return reinterpret_cast<T*>(bytes.data());
  }
  template <class T>
  const T* values() const {
    return reinterpret_cast<const T*>(bytes.data());
  }
  bool operator==(const Picture&) const = default;

  ElementType type;
  Shape shape;
  Bytes bytes;
};

inline Picture noise(ElementType type, const Shape& shape, std::mt19937& random) {
  Picture picture(type, shape);
  std::uint64_t state = random();
  for (auto& byte : picture.bytes) byte = (state = state * 6364136223846793005 + 1) >> 56;
  if (type == ElementType::f32) {
    for (std::int64_t i = 0; i < picture.size(); ++i) picture.values<float>()[i] = random() / 4294967296.0;
  }
  return picture;
}

inline std::string describe(const Layout& layout) {
  const Strides& strides = layout.strides;
  std::string text =
      to_string(layout.shape) + " " + std::string(to_string(layout.type)) + ", origin and strides";
  for (const auto number : {layout.origin, strides.batch, strides.row, strides.column, strides.channel}) {
    text.append(" ").append(std::to_string(number));
  }
  return text;
}

/// A region of rows, as most callers have: tight, pitched, or at an odd place in a wider image.
inline Layout random_rows(std::mt19937& random, ElementType type, const Shape& shape, bool planar) {
  const auto element = static_cast<std::int64_t>(element_size(type));
  const std::int64_t pixel = planar ? element : element * shape.channels;
  const std::int64_t margin = one_in(random, 2) ? 0 : between(random, 1, 19);
  std::int64_t pitch = (shape.width + margin) * pixel;
  if (one_in(random, 3)) pitch += -pitch & 255;
  const std::int64_t plane = pitch * shape.height;
  const std::int64_t image = planar ? plane * shape.channels : plane;
  return {type, shape, {image, pitch, pixel, planar ? plane : element}, margin * pixel, image * shape.batch};
}

/// Mostly what the kernels take as it is, and sometimes anything at all.
inline Layout any_layout(std::mt19937& random, ElementType type, const Shape& shape, bool planar) {
  return one_in(random, 4) ? random_layout(random, type, shape) : random_rows(random, type, shape, planar);
}

/// Memory in a layout, amid bytes that must not change.
class Placed {
 public:
  Placed(Context& context, const Layout& layout, Memory memory = Memory::device)
      : context_(context), layout_(layout), buffer_(buffer_with(context, background(), memory)) {}
  Placed(Context& context, const Layout& layout, const Picture& picture, Memory memory = Memory::device)
      : Placed(context, layout, memory) {
    copy(context, picture.view(), view());
  }

  MutableImageView view() const { return layout_.view(buffer_.data(), buffer_.device()); }

  bool holds_only(const Picture& picture) const {
    Bytes expected = background();
    Context cpu({.threads = 1});
    copy(cpu, picture.view(), layout_.view(expected.data()));
    return read(context_, buffer_) == expected;
  }

 private:
  Bytes background() const { return Bytes(layout_.buffer_bytes, 0xA5); }

  Context& context_;
  Layout layout_;
  Buffer buffer_;
};

/// Runs `test` on a GPU, or once for each of a CPU's instruction sets.
template <class Test>
void on_each_target(Device device, const Test& test) {
  if (device.is_cuda()) return test(0U);
  unsigned seed = 0;
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test(seed++);
  }
  hwy::SetSupportedTargetsForTest(0);
}

/// Tests of images over 4 GiB take a minute and 14 GiB, so they run only when asked for.
#define VG_SKIP_UNLESS_HUGE_TESTS() \
  if (std::getenv("VERGENCE_HUGE_TESTS") == nullptr) GTEST_SKIP() << "Set VERGENCE_HUGE_TESTS=1"

/// A row of noise, repeated down a huge image with a shift of one pixel a row.
struct Diagonals {
  Diagonals(ElementType type, const Shape& of_shape, std::mt19937& random)
      : shape(of_shape), row(noise(type, {shape.width + shape.height, 1, shape.channels}, random)) {}

  ImageView view() const {
    ImageView all = row.view();
    all.shape = shape;
    all.strides.row = all.strides.column;
    return all;
  }

  Shape shape;
  Picture row;
};

}  // namespace vergence::test
