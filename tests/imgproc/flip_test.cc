#include "vergence/flip.h"

#include "pictures.h"
#include "support/device_test.h"
#include "support/errors.h"

namespace vergence::test {
namespace {

using enum ElementType;

VG_DEVICE_SUITE(Flip);

enum Operation : std::uint8_t { horizontal, vertical, both, transposed, left, half, right, none };

Picture reference(const Picture& picture, int operation) {
  const auto [width, height, channels, batch] = picture.shape;
  const bool swaps = operation == transposed || operation == left || operation == right;
  Picture result(picture.type, {swaps ? height : width, swaps ? width : height, channels, batch});
  const std::size_t element = element_size(picture.type);
  for (std::int64_t n = 0; n < batch; ++n) {
    for (std::int64_t y = 0; y < height; ++y) {
      for (std::int64_t x = 0; x < width; ++x) {
        const std::int64_t back = width - 1 - x;
        const std::int64_t up = height - 1 - y;
        const std::array<std::array<std::int64_t, 2>, 8> goes_to{
            {{back, y}, {x, up}, {back, up}, {y, x}, {y, back}, {back, up}, {up, x}, {x, y}}};
        const auto [to_x, to_y] = goes_to[operation];
        std::memcpy(&result.bytes[result.index(to_x, to_y, 0, n) * element],
                    &picture.bytes[picture.index(x, y, 0, n) * element], channels * element);
      }
    }
  }
  return result;
}

template <class... Out>
auto run(Context& context, int operation, const ImageView& image, const Out&... out) {
  if (operation <= both) return flip(context, image, out..., FlipOptions{static_cast<FlipAxis>(operation)});
  if (operation == transposed) return transpose(context, image, out...);
  return rotate90(context, image, out..., RotateOptions{operation - transposed});
}

/// Around the sides of vectors and tiles.
std::int64_t random_side(std::mt19937& random) {
  constexpr std::array<std::int64_t, 8> sides{1, 2, 16, 32, 64, 128, 144, 272};
  const std::int64_t side = sides[between(random, 0, 7)];
  return one_in(random, 2) ? side : std::max<std::int64_t>(side + between(random, -9, 9), 1);
}

void check(Context& context, std::mt19937& random, ElementType type, const Shape& shape, int operation) {
  const Picture picture = noise(type, shape, random);
  const Picture expected = reference(picture, operation);
  const bool planar = one_in(random, 5);
  const Layout from = any_layout(random, type, shape, planar);
  const Layout to = any_layout(random, type, expected.shape, planar);
  SCOPED_TRACE("operation " + std::to_string(operation) + " from " + describe(from) + " to " + describe(to));
  const auto anywhere = [&] { return one_in(random, 8) ? Memory::host : Memory::device; };
  const Placed image(context, from, picture, anywhere());
  const Placed out(context, to, anywhere());
  run(context, operation, image.view(), out.view());
  EXPECT_TRUE(out.holds_only(expected));
  if (operation > both) return;
  run(context, operation, image.view(), image.view());
  EXPECT_TRUE(image.holds_only(expected)) << "in place";
}

TEST_P(Flip, EqualsTheReferenceForEveryPixelSizeAndLayout) {
  on_each_target(device(), [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < (device().is_cuda() ? 12 : 2); ++round) {
      for (const ElementType type : {u8, i16, f32, f64}) {
        for (std::int64_t channels = 1; channels <= 5; ++channels) {
          for (int operation = horizontal; operation <= none; ++operation) {
            Shape shape{random_side(random), random_side(random), channels, one_in(random, 4) ? 2 : 1};
            if (element_size(type) * channels > 4) shape.height = shape.height % 80 + 1;
            check(context(), random, type, shape, operation);
          }
        }
      }
    }
  });
}

TEST_P(Flip, SharesLongRowsAndLargeImagesOut) {
  std::mt19937 random(1);
  for (const Shape& shape :
       {Shape{30001, 3, 1}, {3, 9001, 3}, {1031, 771, 1}, {1024, 272, 3}, {17, 16, 1, 700}}) {
    for (const int operation : {horizontal, vertical, both, left})
      check(context(), random, u8, shape, operation);
  }
}

// Each batch is large enough for a CPU to write it past the cache, and its two images alone are not.
TEST_P(Flip, GivesALargeBatchTheBytesOfSingleCalls) {
  std::mt19937 random(4);
  for (const auto& [type, shape] : {std::pair{u8, Shape{4099, 1475, 1, 2}},
                                    {u8, {331, 6091, 3, 2}},
                                    {u16, {1024, 2951, 1, 2}},
                                    {f32, {1301, 387, 3, 2}}}) {
    const Picture picture = noise(type, shape, random);
    for (const int operation : {horizontal, vertical, transposed, left}) {
      Picture expected(type,
                       operation < transposed ? shape : Shape{shape.height, shape.width, shape.channels, 2});
      for (const int index : {0, 1}) {
        const auto one_of = [&](auto batch) {
          batch.data += index * batch.strides.batch;
          batch.shape.batch = 1;
          return batch;
        };
        run(context(), operation, one_of(picture.view()), one_of(expected.view()));
      }
      const Layout to = random_rows(random, type, expected.shape, false);
      const Placed out(context(), to);
      run(context(), operation, picture.view(), out.view());
      EXPECT_TRUE(out.holds_only(expected)) << "operation " << operation << " to " << describe(to);
    }
  }
}

TEST_P(Flip, ReturnsANewImage) {
  std::mt19937 random(2);
  const Picture picture = noise(u16, {37, 21, 3, 2}, random);
  for (int operation = horizontal; operation <= none; ++operation) {
    const AnyImage result = run(context(), operation, picture.view());
    EXPECT_EQ(result.device(), device());
    EXPECT_TRUE(Picture(context(), result) == reference(picture, operation)) << operation;
  }
  EXPECT_TRUE(Picture(context(), rotate90(context(), picture.view(), {-1})) == reference(picture, right));
  EXPECT_EQ(transpose(context(), Picture(u8, {0, 5}).view()).shape(), (Shape{5, 0}));
}

TEST_P(Flip, RefusesAnyOverlapButFlippingInPlace) {
  Image<std::uint8_t> image(context(), {16, 16});
  const MutableImageView all = image.view();
  const auto overlaps = throws<InvalidArgument>("out overlaps the image");
  EXPECT_THAT([&] { transpose(context(), all, all); }, overlaps);
  EXPECT_THAT([&] { rotate90(context(), all, all); }, overlaps);
  EXPECT_THAT([&] { flip(context(), all.region({0, 0, 8, 8}), all.region({7, 7, 8, 8})); }, overlaps);
  EXPECT_NO_THROW(transpose(context(), all.region({0, 0, 8, 8}), all.region({8, 0, 8, 8})));
  MutableImageView repeated = all;
  repeated.strides.row = 0;
  EXPECT_THAT([&] { flip(context(), repeated, repeated); },
              throws<InvalidArgument>("flip: out overlaps itself"));
}

TEST_P(Flip, NamesAWrongOutput) {
  const Image<std::uint8_t> image(context(), {4, 3});
  Image<std::uint8_t> same(context(), {4, 3});
  Image<float> floats(context(), {4, 3});
  EXPECT_THAT([&] { rotate90(context(), image, same); },
              throws<InvalidArgument>("rotate90: out is 4x3", "3x4"));
  EXPECT_THAT([&] { flip(context(), image, floats); }, throws<InvalidType>("flip: out is f32", "u8"));
  const ImageView null{nullptr, u8, Device::cpu(), {4, 3}, {}};
  EXPECT_THAT([&] { flip(context(), null); }, throws<InvalidArgument>("flip: the image", "null"));
}

TEST_P(Flip, TurnsAnImageOver4GiB) {
  VG_SKIP_UNLESS_HUGE_TESTS();
  std::mt19937 random(3);
  const Diagonals diagonals(u8, {40001, 37003, 3}, random);
  const auto [width, height, channels, batch] = diagonals.shape;
  AnyImage image = clone(context(), diagonals.view());
  const AnyImage turned = rotate90(context(), image);
  flip(context(), image, image, {FlipAxis::both});
  for (const auto& [x, y] :
       {std::pair{0L, 0L}, {width - 70, 0L}, {0L, height - 50}, {width - 70, height - 50}}) {
    const Picture corner(context(), diagonals.view().region({x, y, 70, 50}));
    const Region in_turned{y, width - x - 70, 50, 70};
    const Region in_flipped{width - x - 70, height - y - 50, 70, 50};
    EXPECT_TRUE(Picture(context(), turned.view().region(in_turned)) == reference(corner, left));
    EXPECT_TRUE(Picture(context(), image.view().region(in_flipped)) == reference(corner, both));
  }
}

}  // namespace
}  // namespace vergence::test
