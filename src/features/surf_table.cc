// An image of any type becomes the integral of its grey.
#include <fmt/core.h>

#include "core/view_checks.h"
#include "core/with_backend.h"
#include "core/zeros.h"
#include "features/surf_stages.h"
#include "imgproc/clahe_stages.h"
#include "imgproc/luminance.h"
#include "imgproc/operands.h"
#include "vergence/error.h"
#include "vergence/integral.h"

namespace vergence {
namespace {

using enum ElementType;

/// So that 31 bits index the table, and a float still holds a position to a hundredth of a pixel.
constexpr std::int64_t longest_side = 1 << 16;
constexpr std::int64_t most_pixels = 1 << 30;

void check_picture(const Context& context, const ImageView& image) {
  check_view(context, image, "surf: the image");
  if (image.type != u8 && image.type != u16 && image.type != f32) {
    throw InvalidType(
        fmt::format("surf: the image is {}, but must be u8, u16 or f32", to_string(image.type)));
  }
  const Shape& shape = image.shape;
  if (shape.batch != 1) {
    throw InvalidArgument(
        fmt::format("surf: the image is a batch of {}, but must be one image", shape.batch));
  }
  if (std::max(shape.width, shape.height) > longest_side || shape.width * shape.height > most_pixels) {
    throw InvalidArgument(
        fmt::format("surf: the image is {}, but may have at most {} pixels a side and {} in all",
                    to_string(shape), longest_side, most_pixels));
  }
}

Image<std::uint16_t> quantised(Context& context, const clahe_stages::Plan& range, const ImageView& grey,
                               const Buffer& facts) {
  Image<std::uint16_t> counts(context, grey.shape);
  const Plane<std::uint16_t> plane = plane_of(counts);
  const Buffer found = allocate_zeros(context, range.automatic ? sizeof(clahe_stages::Extremes) : 0);
  auto* extremes = static_cast<clahe_stages::Extremes*>(found.data());
  if (range.automatic) {
    with_backend<clahe_stages::Backend>(context, [&](auto on) {
      on.find_extremes(context, {range, nullptr, grey, {0, plane.width}, {0, plane.height}}, extremes);
    });
  }
  const surf_stages::Quantise stage{grey, range, extremes, plane,
                                    static_cast<surf_stages::ImageFacts*>(facts.data())};
  with_backend<surf_stages::Backend>(context, [&](auto on) { on.run(context, stage); });
  return counts;
}

}  // namespace

SurfTable::SurfTable(Context& context, ImageView image, std::optional<ValueRange> range) {
  check_picture(context, image);
  const Shape& shape = image.shape;
  const bool is_plain = image.type == u8 && !range;
  // CLAHE finds a range and a luminance just as they are needed here.
  ClaheOptions stretch{.range = AutoRange{}};
  if (range) stretch.range = *range;
  const clahe_stages::Plan plan = clahe_stages::plan_clahe("surf", image.type, shape, stretch);
  sums_ = Image<std::uint32_t>(context, {shape.width + 1, shape.height + 1});
  // No filter fits an empty image, so its sums are never read.
  if (shape.width == 0 || shape.height == 0) return;

  const Operands operands(context, image,
                          shape.channels == 1 ? Needs::matching_rows : Needs::aligned_elements);
  const AnyImage luminance =
      shape.channels == 1 ? AnyImage() : clahe_stages::luminance_of(context, plan, operands.image());
  const ImageView grey = shape.channels == 1 ? operands.image() : luminance.view();
  if (is_plain) {
    integral(context, grey, sums_);
    return;
  }
  counts_per_level_ = surf_stages::fine_counts_per_level;
  facts_ = allocate_zeros(context, sizeof(surf_stages::ImageFacts));
  integral(context, quantised(context, plan, grey, facts_), sums_);
}

}  // namespace vergence
