#include <fmt/core.h>

#include <vector>

#include "core/with_backend.h"
#include "features/match_job.h"
#include "features/stereo_match_math.h"
#include "vergence/error.h"

namespace vergence {
namespace {

using namespace features::matching;

constexpr float infinity = std::numeric_limits<float>::infinity();

void check_options(const StereoMatchOptions& options) {
  if (!(options.min_disparity < options.max_disparity.value_or(infinity))) {
    throw InvalidArgument(
        fmt::format("match_stereo: min_disparity is {}, but must be below max_disparity, {}",
                    options.min_disparity, options.max_disparity.value_or(infinity)));
  }
  if (!(options.row_tolerance >= 0)) {
    throw InvalidArgument(
        fmt::format("match_stereo: row_tolerance is {}, but must be at least 0", options.row_tolerance));
  }
  if (!(options.max_size_ratio >= 1)) {
    throw InvalidArgument(
        fmt::format("match_stereo: max_size_ratio is {}, but must be at least 1", options.max_size_ratio));
  }
}

/// One side's members on the context's device.
class SideInputs {
 public:
  SideInputs(Context& context, const KeypointsView& own, const KeypointsView& other, std::string_view name)
      : context_(context), name_(name), rows_(own.descriptors.shape.height) {
    if (rows_ == 0 && own.xy.shape.height == 0) return;
    const auto both_give = [&](ImageView KeypointsView::* member) {
      return (own.*member).shape.height > 0 && (other.*member).shape.height > 0;
    };
    side_.xy = take<float>(own.xy, 2, "xy");
    if (both_give(&KeypointsView::size)) side_.size = take<float>(own.size, 1, "size");
    if (both_give(&KeypointsView::octave)) side_.octave = take<std::int32_t>(own.octave, 1, "octave");
    if (both_give(&KeypointsView::sign)) side_.sign = take<std::int32_t>(own.sign, 1, "sign");
  }

  std::int64_t sorted_bytes() const { return rows_ * sizeof(Spot) + (buckets + 1) * sizeof(int); }

  StereoSide allocate_sorted() {
    sorted_ = context_.allocate(sorted_bytes());
    side_.sorted = static_cast<Spot*>(sorted_.data());
    side_.starts = reinterpret_cast<int*>(side_.sorted + rows_);
    return side_;
  }

 private:
  template <class T>
  Plane<const T> take(const ImageView& values, int width, std::string_view member) {
    members_.push_back(
        features::checked_rows(context_, values, element_type_of<T>(), width, rows_,
                               fmt::format("match_stereo: the {} keypoints' {}", name_, member)));
    return members_.back().plane<T>();
  }

  Context& context_;
  std::string_view name_;
  std::int64_t rows_;
  std::vector<InputRows> members_;
  Buffer sorted_;
  StereoSide side_{};
};

}  // namespace

Matches match_stereo(Context& context, const KeypointsView& left, const KeypointsView& right,
                     const StereoMatchOptions& options) {
  check_options(options);
  constexpr Naming naming{
      "match_stereo",
      {"match_stereo: the left keypoints' descriptors", "match_stereo: the right keypoints' descriptors"}};
  MatchJob job(context, naming, {&left, &right}, {options.ratio, options.cross_check});
  SideInputs left_inputs(context, left, right, "left");
  SideInputs right_inputs(context, right, left, "right");
  const Searches searches = job.begin_searches(left_inputs.sorted_bytes() + right_inputs.sorted_bytes());
  const float band_height = options.row_tolerance == 0 ? 1 : std::clamp(options.row_tolerance, 1e-6F, 1e6F);
  const StereoSearch search{.sets = job.sets(),
                            .searches = searches,
                            .sides = {left_inputs.allocate_sorted(), right_inputs.allocate_sorted()},
                            .min_disparity = options.min_disparity,
                            .max_disparity = options.max_disparity.value_or(infinity),
                            .row_tolerance = options.row_tolerance,
                            .max_size_ratio = options.max_size_ratio,
                            .bands_in_a_pixel = 1 / band_height};
  with_backend<Backend>(context, [&](auto backend) { backend.find_along_rows(context, search); });
  return job.collect(searches);
}

}  // namespace vergence
