// The GPU's forms of the loads and stores that access_math.h describes.
#pragma once

#include <array>
#include <cstdint>

#include "core/lanes.h"

namespace vergence::gpu {

using Words = Lanes<std::int16_t>;
using RawWords = Lanes<std::uint16_t>;

VG_INLINE Words load_every_other(const std::uint8_t* source) { return *source; }

template <class T>
VG_INLINE Words load_each_twice(const T* source) {
  return *source;
}

template <int Channels, class T>
VG_INLINE std::array<RawWords, 3> load_colours(const T* row, int x, int width, bool mirrored) {
  const T* pixel = row + (mirrored ? width - 1 - x : x) * Channels;
  constexpr int next = Channels < 3 ? 0 : 1;
  return {pixel[0], pixel[next], pixel[2 * next]};
}

template <std::size_t Count, class Combine>
VG_INLINE void store_floats(float* row, int x, int /*width*/, const std::array<Words, Count>& inputs,
                            const Combine& combine) {
  std::array<Lanes<float>, Count> floats;
  VG_UNROLL
  for (std::size_t i = 0; i < Count; ++i) floats[i] = static_cast<float>(inputs[i].raw);
  combine(floats).store(row + x);
}

}  // namespace vergence::gpu
