#include <array>

#include "bytes.h"
#include "random_layout.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

VG_DEVICE_SUITE(Copy);

constexpr std::array memories{Memory::device, Memory::host, Memory::pinned};

/// Also checks that nothing between or around the destination's elements is written.
void expect_copies(Context& context, const Layout& from, Memory from_memory, const Layout& to,
                   Memory to_memory) {
  const Bytes input = random_bytes(from.buffer_bytes, 1);
  Bytes expected = random_bytes(to.buffer_bytes, 2);
  const Buffer source = buffer_with(context, input, from_memory);
  const Buffer destination = buffer_with(context, expected, to_memory);
  const auto from_offsets = from.byte_offsets();
  const auto to_offsets = to.byte_offsets();
  for (std::size_t i = 0; i < to_offsets.size(); ++i) expected[to_offsets[i]] = input[from_offsets[i]];

  copy(context, from.view(source.data(), source.device()), to.view(destination.data(), destination.device()));
  EXPECT_TRUE(read(context, destination) == expected) << to_string(to.shape) << " of " << to_string(to.type);
}

TEST_P(Copy, GoesBetweenAnyTwoLayoutsAndMemories) {
  for (unsigned seed = 0; seed < 900 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Layout from = random_layout(random, 35);
    expect_copies(context(), from, memories[seed % 3], random_layout(random, from.type, from.shape),
                  memories[seed / 3 % 3]);
  }
}

TEST_P(Copy, SharesOutLargeImages) {
  for (unsigned seed = 0; seed < 9; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Shape shape{4999, 101, 3};
    const Layout from = random_layout(random, ElementType::u8, shape);
    expect_copies(context(), from, memories[seed % 3], random_layout(random, from.type, shape),
                  memories[seed / 3]);
  }
}

TEST_P(Copy, GoesBetweenPitches) {
  const auto pitched = [](std::int64_t pitch) {
    return Layout{ElementType::u16, {50, 7}, {0, pitch, 2, 2}, 0, 6 * pitch + 100};
  };
  for (const Memory from : memories) {
    for (const Memory to : memories) {
      expect_copies(context(), pitched(100), from, pitched(256), to);
      expect_copies(context(), pitched(103), from, pitched(100), to);
    }
  }
}

TEST_P(Copy, BroadcastsASourceWithZeroStrides) {
  const Shape shape{100, 6, 3};
  const Layout grey_row{ElementType::u8, shape, {0, 0, 1, 0}, 0, 100};
  const Layout tight{ElementType::u8, shape, {0, 300, 3, 1}, 0, 1800};
  for (const Memory from : memories) expect_copies(context(), grey_row, from, tight, Memory::device);
}

TEST_P(Copy, GoesFromOneHalfOfAnImageToTheOther) {
  const Buffer buffer = buffer_with(context(), {1, 2, 0, 0, 3, 4, 0, 0});
  const auto image = view_of(static_cast<std::uint8_t*>(buffer.data()), {4, 2}, device());
  copy(context(), image.region({0, 0, 2, 2}), image.region({2, 0, 2, 2}));
  EXPECT_EQ(read(context(), buffer), (Bytes{1, 2, 1, 2, 3, 4, 3, 4}));
}

TEST_P(Copy, RefusesOverlap) {
  Image<float> image(context(), {8, 8});
  const MutableImageView view = image.view();
  EXPECT_THAT([&] { copy(context(), view, view); }, throws<InvalidArgument>("copy", "overlap"));
  EXPECT_THAT([&] { copy(context(), view.region({0, 0, 4, 4}), view.region({3, 3, 4, 4})); },
              throws<InvalidArgument>("copy", "overlap"));

  Image<float> other(context(), {8, 8});
  MutableImageView broadcast = other.view();
  broadcast.strides.row = 0;
  EXPECT_THAT([&] { copy(context(), image, broadcast); },
              throws<InvalidArgument>("overlaps itself", "0 (row)"));
}

TEST_P(Copy, RefusesMismatchedViews) {
  const Image<float> source(context(), {8, 6});
  Image<float> turned(context(), {6, 8});
  Image<std::int32_t> integers(context(), {8, 6});
  EXPECT_THAT([&] { copy(context(), source, turned); }, throws<InvalidArgument>("copy", "8x6", "6x8"));
  EXPECT_THAT([&] { copy(context(), source, integers); }, throws<InvalidType>("copy", "f32", "i32"));
  EXPECT_THAT([&] { copy(context(), source, view_of<float>(nullptr, {8, 6})); },
              throws<InvalidArgument>("copy: the destination", "null"));
}

TEST_P(Copy, RefusesDataOnAnotherGpu) {
  Image<float> image(context(), {2, 2});
  std::array<float, 4> elsewhere{};
  EXPECT_THAT(
      [&] { copy(context(), view_of(elsewhere.data(), {2, 2}, Device::cuda(3)), image); },
      throws<InvalidArgument>("copy: the source is on cuda:3", "context is on " + to_string(device())));
}

}  // namespace
}  // namespace vergence::test
