#pragma once

#include <cstdint>
#include <type_traits>

#include "core/portable.h"

namespace vergence {

/// What kernels take: typed rows that are contiguous, with any channels interleaved.
template <class T>
struct Plane {
  T* data = nullptr;
  int width = 0;  ///< In pixels.
  int height = 0;
  std::int64_t stride = 0;  ///< Elements from one row to the next.

  VG_HOST_DEVICE T* row(std::int64_t y) const { return data + y * stride; }

  /// What can be written can be read.
  template <class Readable, class = std::enable_if_t<std::is_same_v<Readable, const T>>>
  VG_HOST_DEVICE operator Plane<Readable>() const {  // NOLINT(google-explicit-constructor)
    return {data, width, height, stride};
  }
};

}  // namespace vergence
