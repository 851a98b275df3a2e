#include "vergence/keypoints.h"

#include <array>
#include <bit>

#include "vergence/error.h"

namespace vergence {

std::int64_t RowCount::read(Context& context, std::int64_t capacity) const {
  if (queued() == nullptr) return capacity;
  std::array<std::int32_t, 2> words{};
  copy(context, view_of(&queued()->rows, {2, 1}, device()), view_of(words.data(), {2, 1}));
  const auto [rows, fault] = std::bit_cast<Tally>(words);
  switch (fault) {
    case DataFault::none:
      break;
    case DataFault::image:
      throw InvalidArgument("surf: the image holds a NaN or an infinity, but all its values must be finite");
    case DataFault::keypoint:
      throw InvalidArgument(
          "features: a keypoint's position, size or angle is NaN or infinite, or its size is not above 0");
    case DataFault::descriptor:
      throw InvalidArgument(
          "match: a descriptor holds a NaN or an infinity, but all its values must be finite");
    case DataFault::match:
      throw InvalidArgument(
          "verify: a matched point is NaN or infinite, or a match's index names no keypoint");
  }
  return rows;
}

}  // namespace vergence
