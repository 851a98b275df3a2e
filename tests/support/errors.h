#pragma once

#include <gmock/gmock.h>

#include "vergence/error.h"

namespace vergence::test {

/// Matches a callable that throws an `ErrorType` whose message holds every one of `parts`.
template <class ErrorType, class... Parts>
auto throws(const Parts&... parts) {
  return ::testing::ThrowsMessage<ErrorType>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace vergence::test
