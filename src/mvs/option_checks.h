#pragma once

#include <fmt/format.h>

#include <string_view>

#include "vergence/error.h"

namespace vergence::multiview {

/// NaN is refused too.
inline void check_between(std::string_view option, double value, double least, double greatest) {
  if (value >= least && value <= greatest) return;
  throw InvalidArgument(
      fmt::format("mvs: {} is {}, but must be from {} to {}", option, value, least, greatest));
}

inline void check_at_least(std::string_view option, double value, double least) {
  if (value >= least) return;
  throw InvalidArgument(fmt::format("mvs: {} is {}, but must be at least {}", option, value, least));
}

}  // namespace vergence::multiview
