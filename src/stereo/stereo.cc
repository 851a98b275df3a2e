// Checks a stereo call and settles its range.
#include "vergence/stereo.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/require_memory.h"
#include "core/rows.h"
#include "core/view_checks.h"
#include "stereo/pipeline.h"
#include "stereo/range.h"
#include "vergence/error.h"

namespace vergence {
namespace {

namespace st = stereo_stages;

constexpr std::int64_t longest_side = 65535;

void check_picture_shape(const Shape& shape, std::string_view side) {
  if (shape.batch != 1) {
    throw InvalidArgument(
        fmt::format("stereo: the {} image is a batch of {}; give one image", side, shape.batch));
  }
  if (shape.channels < 1 || shape.channels > 4) {
    throw InvalidArgument(
        fmt::format("stereo: the {} image has {} channels; give grey or RGB, with or without alpha", side,
                    shape.channels));
  }
  if (std::min(shape.width, shape.height) < 1 || std::max(shape.width, shape.height) > longest_side) {
    throw InvalidArgument(fmt::format("stereo: the {} image is {}x{}; each side must be 1 to {} pixels", side,
                                      shape.width, shape.height, longest_side));
  }
}

void check_picture(const Context& context, const ImageView& view, std::string_view name) {
  check_view(context, view, name);
  if (view.type != ElementType::u8 && view.type != ElementType::u16) {
    throw InvalidType(fmt::format("{} has {} pixels; give u8 or u16", name, to_string(view.type)));
  }
}

// Disparities as large as the width would match nothing, so they are left out.
int first_disparity(const Shape& shape, const StereoOptions& options) {
  return std::max(options.min_disparity, 1 - static_cast<int>(shape.width));
}

st::Job plan(const Shape& shape, const StereoOptions& options, int max_disparity) {
  const auto width = static_cast<int>(shape.width);
  const int first = first_disparity(shape, options);
  const int labels = std::min(max_disparity, width) - first;
  if (labels > st::max_labels) {
    throw InvalidArgument(fmt::format(
        "stereo: the {}range from {} to below {} has {} disparities, and at most {} can be searched; "
        "narrow it with min_disparity and max_disparity, or shrink the images",
        options.max_disparity ? "" : "estimated ", first, first + labels, labels, st::max_labels));
  }
  return {width, static_cast<int>(shape.height), first, labels, options.preset == StereoPreset::accurate};
}

void check_call(const Shape& left, const Shape& right, const StereoOptions& options) {
  check_picture_shape(left, "left");
  check_picture_shape(right, "right");
  if (left.width != right.width || left.height != right.height) {
    throw InvalidArgument(
        fmt::format("stereo: the left image is {}x{} and the right is {}x{}; they must have one size",
                    left.width, left.height, right.width, right.height));
  }
  if (options.preset != StereoPreset::fast && options.preset != StereoPreset::accurate) {
    throw InvalidArgument(fmt::format("stereo: the preset is {}, but must be fast or accurate",
                                      static_cast<int>(options.preset)));
  }
  if (options.max_disparity && *options.max_disparity <= options.min_disparity) {
    throw InvalidArgument(
        fmt::format("stereo: the range is empty: max_disparity is {}, and must exceed min_disparity, {}",
                    *options.max_disparity, options.min_disparity));
  }
  if (options.min_disparity >= left.width) {
    throw InvalidArgument(fmt::format("stereo: min_disparity is {}, and must be less than the width, {}",
                                      options.min_disparity, left.width));
  }
  if (options.max_disparity && *options.max_disparity <= 1 - left.width) {
    throw InvalidArgument(fmt::format("stereo: max_disparity is {}, and must exceed {} for a width of {}",
                                      *options.max_disparity, 1 - left.width, left.width));
  }
}

void require_room(const Context& context, const st::Job& job, std::int64_t input_bytes) {
  require_memory(context, st::bytes_to_match(context, job) + input_bytes,
                 fmt::format("stereo: a {}x{} pair with {} disparities", job.width, job.height, job.labels));
}

/// A range that is still to be estimated needs room for the estimate, and then for one disparity at least.
void check_memory(const Context& context, const Shape& shape, const StereoOptions& options,
                  std::int64_t input_bytes) {
  if (options.max_disparity)
    return require_room(context, plan(shape, options, *options.max_disparity), input_bytes);
  const st::Job least = plan(shape, options, first_disparity(shape, options) + 1);
  const std::int64_t bytes =
      std::max(st::bytes_to_match(context, least),
               st::bytes_to_find_nearest(context, least.width, least.height, least.min_disparity));
  require_memory(context, bytes + input_bytes,
                 fmt::format("stereo: a {}x{} pair with no max_disparity", shape.width, shape.height));
}

StereoResult match_with_estimated_range(Context& context, const std::array<Picture, 2>& pictures,
                                        const Shape& shape, const StereoOptions& options) {
  const auto width = static_cast<int>(shape.width);
  const int first = first_disparity(shape, options);
  const std::optional<int> nearest = st::find_nearest_surface(context, pictures, first);
  const int wanted = nearest ? st::limit_beyond(*nearest, width) : std::max(first, 0) + width / 4 + 1;
  // The room to spare gives way to the limit on labels. The surface itself does not.
  const int allowed = std::max(first + st::max_labels, nearest.value_or(first) + 1);
  const st::Job job = plan(shape, options, std::min(wanted, allowed));
  require_room(context, job, 0);
  StereoResult result = st::match_pair(context, pictures, job);
  result.range_source = nearest ? RangeSource::estimated : RangeSource::assumed;
  return result;
}

}  // namespace

void check_stereo(Context& context, const Shape& left, const Shape& right, const StereoOptions& options) {
  check_call(left, right, options);
  check_memory(context, left, options, 0);
}

StereoResult stereo(Context& context, ImageView left, ImageView right, const StereoOptions& options) {
  constexpr std::string_view left_name = "stereo: the left image";
  constexpr std::string_view right_name = "stereo: the right image";
  check_picture(context, left, left_name);
  check_picture(context, right, right_name);
  check_call(left.shape, right.shape, options);
  check_memory(context, left.shape, options,
               InputRows::bytes_needed(context, left) + InputRows::bytes_needed(context, right));
  const InputRows left_rows(context, left, left_name);
  const InputRows right_rows(context, right, right_name);
  const std::array pictures{picture_of(left_rows.view()), picture_of(right_rows.view())};
  if (!options.max_disparity) return match_with_estimated_range(context, pictures, left.shape, options);
  return st::match_pair(context, pictures, plan(left.shape, options, *options.max_disparity));
}

}  // namespace vergence
