#pragma once

#include <array>

#include "vergence/keypoints.h"

namespace vergence::test {

/// A count on the context's device, as an operation would leave it.
inline RowCount counted(Context& context, int rows, DataFault fault = DataFault::none) {
  RowCount count(context);
  const std::array words{rows, static_cast<int>(fault)};
  copy(context, view_of(words.data(), {2, 1}), view_of(&count.queued()->rows, {2, 1}, context.device()));
  return count;
}

}  // namespace vergence::test
