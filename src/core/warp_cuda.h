// Operations across the lanes of a warp.
#pragma once

#include <cstdint>

#include "core/portable.h"

namespace vergence::gpu {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xFFFFFFFF;

/// The least value in each aligned group of `Width` lanes. The whole warp must call it.
template <int Width, class T>
VG_INLINE T least_across(T value) {
  VG_UNROLL
  for (int distance = 1; distance < Width; distance *= 2) {
    value = ::min(value, __shfl_xor_sync(whole_warp, value, distance));
  }
  return value;
}

/// The sum of all lanes, added in a fixed order.
template <class T>
VG_INLINE T sum_across(T value) {
  VG_UNROLL
  for (int distance = 1; distance < warp_size; distance *= 2)
    value += __shfl_xor_sync(whole_warp, value, distance);
  return value;
}

/// The sum of this lane and every `apart`th before it, which is a power of two.
template <class T>
VG_INLINE T running_sum(T value, int apart = 1) {
  VG_UNROLL
  for (int distance = 1; distance < warp_size; distance *= 2) {
    if (distance < apart) continue;
    const T earlier = __shfl_up_sync(whole_warp, value, distance);
    if (threadIdx.x % warp_size >= distance) value += earlier;
  }
  return value;
}

#if __CUDA_ARCH__ >= 800
template <>
VG_INLINE int sum_across(int value) {
  return __reduce_add_sync(whole_warp, value);
}

template <>
VG_INLINE std::uint32_t sum_across(std::uint32_t value) {
  return __reduce_add_sync(whole_warp, value);
}

template <>
VG_INLINE std::uint32_t least_across<warp_size>(std::uint32_t value) {
  return __reduce_min_sync(whole_warp, value);
}

template <>
VG_INLINE float least_across<warp_size>(float value) {
  // Flipping a negative float's magnitude makes floats order as integers, and undoes itself.
  const auto flip = [](int bits) { return bits ^ ((bits >> 31) & 0x7FFFFFFF); };
  return __int_as_float(flip(__reduce_min_sync(whole_warp, flip(__float_as_int(value)))));
}
#endif

}  // namespace vergence::gpu
