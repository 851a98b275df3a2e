#pragma once

#include <type_traits>

#include "core/portable.h"

namespace vergence {

/// Of a non-negative number by a positive one.
template <class T>
VG_HOST_DEVICE constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
VG_HOST_DEVICE constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace vergence
