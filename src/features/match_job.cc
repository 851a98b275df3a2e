#include "features/match_job.h"

#include <fmt/core.h>

#include "core/require_memory.h"
#include "core/with_backend.h"
#include "core/zeros.h"
#include "vergence/error.h"

namespace vergence::features::matching {
namespace {

/// Beyond it, the CPU's integer products could overflow.
constexpr std::int64_t longest_descriptor = std::int64_t{1} << 20;

/// An empty set need not say how long its descriptors would be.
bool has_no_length(const Shape& shape) { return shape.width == 0 && shape.height == 0; }

void check_table(const KeypointsView& side, std::string_view name) {
  const Shape& shape = side.descriptors.shape;
  if (has_no_length(shape)) {
    if (side.xy.shape.height == 0) return;
    throw InvalidArgument(fmt::format("{} are missing, but each keypoint must have one", name));
  }
  if (shape.width < 1 || shape.width > longest_descriptor || shape.channels != 1 || shape.batch != 1) {
    throw InvalidArgument(fmt::format("{} are {}, but must be one table of one channel, from 1 to {} wide",
                                      name, to_string(shape), longest_descriptor));
  }
  if (side.descriptors.type != ElementType::f32) {
    throw InvalidType(fmt::format("{} are {}, but must be f32", name, to_string(side.descriptors.type)));
  }
}

}  // namespace

MatchJob::MatchJob(Context& context, const Naming& naming, const std::array<const KeypointsView*, 2>& sides,
                   const MatchOptions& options)
    : context_(context), operation_(naming.operation), options_(options) {
  const float ratio = options.ratio.value_or(1);
  if (std::isnan(ratio) || ratio <= 0 || ratio > 1) {
    throw InvalidArgument(
        fmt::format("{}: ratio is {}, but must be above 0 and at most 1, or left out", operation_, ratio));
  }
  for (const int side : {0, 1}) {
    check_table(*sides[side], naming.descriptors[side]);
    sets_.rows[side] = RowsInUse::of(context, sides[side]->row_count, sides[side]->descriptors.shape.height,
                                     naming.descriptors[side]);
  }
  const Shape& first = sides[0]->descriptors.shape;
  const Shape& second = sides[1]->descriptors.shape;
  if (first.width != second.width && !has_no_length(first) && !has_no_length(second)) {
    throw InvalidArgument(
        fmt::format("{}: the descriptors have lengths {} and {}, but must have the same length", operation_,
                    first.width, second.width));
  }
  sets_.length = static_cast<int>(std::max(first.width, second.width));
  for (const int side : {0, 1}) {
    if (sets_.rows[side].capacity == 0) continue;
    sets_.tables[side] =
        tables_[side].emplace(context, sides[side]->descriptors, naming.descriptors[side]).plane<float>();
  }
}

Searches MatchJob::begin_searches(std::int64_t scratch_bytes) {
  const std::int64_t rows = sets_.rows[0].capacity;
  const std::int64_t found_bytes =
      (rows + (options_.cross_check ? sets_.rows[1].capacity : 0)) * std::int64_t{sizeof(Found)};
  constexpr std::int64_t bytes_of_match = sizeof(std::int32_t) + sizeof(Found);
  require_memory(context_, scratch_bytes + found_bytes + rows * bytes_of_match,
                 fmt::format("{}: {} by {} descriptors of length {}", operation_, rows,
                             sets_.rows[1].capacity, sets_.length));
  survey_ = allocate_zeros(context_, sizeof(Survey));
  sets_.survey = static_cast<Survey*>(survey_.data());
  found_ = context_.allocate(found_bytes);
  auto* found = static_cast<Found*>(found_.data());
  return {{found, options_.cross_check ? found + rows : nullptr}, options_.ratio.value_or(no_ratio_test)};
}

Matches MatchJob::collect(const Searches& searches) {
  const std::int64_t rows = sets_.rows[0].capacity;
  const ImageOptions result{Memory::result};
  Matches matches{{context_, {2, rows}, result},
                  {context_, {1, rows}, result},
                  {context_, {1, rows}, result},
                  {context_, {1, rows}, result},
                  RowCount(context_)};
  const MatchRows members{matches.indices.data(), matches.distances.data(), matches.second_indices.data(),
                          matches.second_distances.data(), matches.row_count.queued()};
  with_backend<Backend>(context_, [&](auto backend) { backend.collect(context_, sets_, searches, members); });
  return matches;
}

}  // namespace vergence::features::matching
