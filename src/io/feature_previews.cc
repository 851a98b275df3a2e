#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/view_checks.h"
#include "io/canvas.h"
#include "vergence/error.h"
#include "vergence/preview.h"

namespace vergence {
namespace {

using io::Canvas;

constexpr Canvas::Colour dark_blob{40, 170, 255};
constexpr Canvas::Colour bright_blob{255, 140, 0};
constexpr Canvas::Colour unsigned_blob{40, 230, 60};
/// Lines take these in turn, so that the eye can follow one among its neighbours.
constexpr auto line_colours = std::to_array<Canvas::Colour>(
    {dark_blob, bright_blob, unsigned_blob, {255, 60, 200}, {255, 240, 30}, {30, 240, 230}, {255, 60, 60}});
/// The radius that marks a point without a size, in stroke widths.
constexpr double mark_radius = 3;

void check_shown(const Context& context, const ImageView& image, std::string_view name) {
  check_view(context, image, name);
  if (image.type != ElementType::u8 && image.type != ElementType::u16 && image.type != ElementType::f32) {
    throw InvalidType(fmt::format("{} is {}, but must be u8, u16 or f32", name, to_string(image.type)));
  }
  if (image.shape.batch != 1 || image.shape.channels < 1 || image.shape.channels > 4) {
    throw InvalidArgument(
        fmt::format("{} is {}, but must be one image of 1 to 4 channels", name, to_string(image.shape)));
  }
}

/// The rows in use of a set's members, on the host.
class HostRows {
 public:
  HostRows(Context& context, const ImageView& first, const RowCount& count, std::string_view name)
      : context_(context),
        name_(name),
        capacity_(first.shape.height),
        count_(std::min(count.read(context, capacity_), capacity_)) {}

  std::int64_t count() const { return count_; }

  template <class T>
  Image<T> required(const ImageView& values, std::int64_t width, std::string_view member) const {
    Image<T> rows(context_, {width, count_}, {Memory::host});
    if (capacity_ == 0) return rows;
    if (values.shape != Shape{width, capacity_}) {
      throw InvalidArgument(fmt::format("{}' {} is {}, but must be {} wide, with a row for each of the {}",
                                        name_, member, to_string(values.shape), width, capacity_));
    }
    if (values.type != rows.type()) {
      throw InvalidType(fmt::format("{}' {} is {}, but must be {}", name_, member, to_string(values.type),
                                    to_string(rows.type())));
    }
    copy(context_, values.region({0, 0, width, count_}), rows);
    return rows;
  }

  /// One wide, or without rows if the member was left empty.
  template <class T>
  Image<T> optional(const ImageView& values, std::string_view member) const {
    return values.shape.height == 0 ? Image<T>() : required<T>(values, 1, member);
  }

 private:
  Context& context_;
  std::string_view name_;
  std::int64_t capacity_;
  std::int64_t count_;
};

Image<float> positions_on_host(Context& context, const KeypointsView& keypoints, std::string_view name) {
  return HostRows(context, keypoints.xy, keypoints.row_count, name).required<float>(keypoints.xy, 2, "xy");
}

Canvas::Point matched_point(const Image<float>& xy, std::int32_t index, std::int64_t left) {
  if (index < 0 || index >= xy.height()) {
    throw InvalidArgument(fmt::format(
        "matches_preview: a match's index is {}, but must be from 0 to below {}", index, xy.height()));
  }
  return {static_cast<double>(left) + xy.row(index)[0], xy.row(index)[1]};
}

}  // namespace

Image<std::uint8_t> keypoints_preview(Context& context, ImageView image, const KeypointsView& keypoints) {
  check_shown(context, image, "keypoints_preview: the image");
  const HostRows rows(context, keypoints.xy, keypoints.row_count, "keypoints_preview: the keypoints");
  const auto xy = rows.required<float>(keypoints.xy, 2, "xy");
  const auto size = rows.optional<float>(keypoints.size, "size");
  const auto angle = rows.optional<float>(keypoints.angle, "angle");
  const auto sign = rows.optional<std::int32_t>(keypoints.sign, "sign");

  Canvas canvas(context, image.shape.width, image.shape.height);
  canvas.paste(context, image, 0);
  for (std::int64_t row = rows.count() - 1; row >= 0; --row) {  // The strongest end up on top.
    const Canvas::Point centre{xy.row(row)[0], xy.row(row)[1]};
    const double radius = size.height() == 0 ? mark_radius * canvas.stroke_width() : *size.row(row) / 2.0;
    const Canvas::Colour colour = sign.height() == 0   ? unsigned_blob
                                  : *sign.row(row) > 0 ? dark_blob
                                                       : bright_blob;
    canvas.draw_circle(centre, radius, colour);
    if (angle.height() == 0) continue;
    const double radians = *angle.row(row) * std::numbers::pi / 180;
    canvas.draw_line(centre, {centre.x + radius * std::cos(radians), centre.y + radius * std::sin(radians)},
                     colour);
  }
  return std::move(canvas).finish();
}

Image<std::uint8_t> matches_preview(Context& context, ImageView image_a, ImageView image_b,
                                    const KeypointsView& a, const KeypointsView& b,
                                    const MatchesView& matches) {
  check_shown(context, image_a, "matches_preview: the first image");
  check_shown(context, image_b, "matches_preview: the second image");
  const Image<float> xy_a = positions_on_host(context, a, "matches_preview: the first keypoints");
  const Image<float> xy_b = positions_on_host(context, b, "matches_preview: the second keypoints");
  const auto pairs = HostRows(context, matches.indices, matches.row_count, "matches_preview: the matches")
                         .required<std::int32_t>(matches.indices, 2, "table of indices");

  const std::int64_t seam = image_a.shape.width;
  Canvas canvas(context, seam + image_b.shape.width, std::max(image_a.shape.height, image_b.shape.height));
  canvas.paste(context, image_a, 0);
  canvas.paste(context, image_b, seam);
  for (std::int64_t row = 0; row < pairs.height(); ++row) {
    const Canvas::Point from = matched_point(xy_a, pairs.row(row)[0], 0);
    const Canvas::Point to = matched_point(xy_b, pairs.row(row)[1], seam);
    const Canvas::Colour colour = line_colours.at(row % line_colours.size());
    canvas.draw_line(from, to, colour);
    for (const Canvas::Point end : {from, to})
      canvas.draw_circle(end, mark_radius * canvas.stroke_width(), colour);
  }
  return std::move(canvas).finish();
}

}  // namespace vergence
