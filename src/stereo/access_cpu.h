// The CPU's loads and stores that move values between lanes. access_math.h describes them.
#if defined(VERGENCE_STEREO_ACCESS_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_STEREO_ACCESS_CPU_H_
#undef VERGENCE_STEREO_ACCESS_CPU_H_
#else
#define VERGENCE_STEREO_ACCESS_CPU_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/lanes.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

using Words = Lanes<std::int16_t>;
using RawWords = Lanes<std::uint16_t>;

VG_INLINE Words load_every_other(const std::uint8_t* source) {
#if HWY_TARGET == HWY_SCALAR
  return Words::load(source);
#else
  return Words(hn::BitCast(Words::Tag(), Lanes<std::uint8_t>::load(source).raw)) & 0xFF;
#endif
}

template <class T>
VG_INLINE Words load_each_twice(const T* source) {
#if HWY_TARGET == HWY_SCALAR
  return Words::load(source);
#else
  const auto once = Lanes<std::int32_t>::load(source) & 0xFFFF;
  return hn::BitCast(Words::Tag(), (once | (once << 16)).raw);
#endif
}

template <int Channels, class T>
VG_INLINE std::array<RawWords, 3> load_colours(const T* row, int x, int width, bool mirrored) {
  constexpr int size = RawWords::size;
  const int count = std::min(size, width - x);
  const T* source = row + (mirrored ? width - x - count : x) * Channels;
  std::array<T, size * Channels> tail;  // A caller's row cannot be read past its end.
  if (count < size) {
    tail.fill(0);
    std::memcpy(tail.data() + (mirrored ? size - count : 0) * Channels, source, count * Channels * sizeof(T));
    source = tail.data();
  }
  const hn::Rebind<T, RawWords::Tag> tag;
  hn::Vec<decltype(tag)> red, green, blue, alpha;
  if constexpr (Channels == 1) red = hn::LoadU(tag, source);
  if constexpr (Channels == 2) hn::LoadInterleaved2(tag, source, red, alpha);
  if constexpr (Channels == 3) hn::LoadInterleaved3(tag, source, red, green, blue);
  if constexpr (Channels == 4) hn::LoadInterleaved4(tag, source, red, green, blue, alpha);
  if constexpr (Channels < 3) green = blue = red;
  const auto arrange = [&](auto channel) VG_LAMBDA {
    RawWords wide;
    if constexpr (sizeof(T) == 1) {
      wide = hn::PromoteTo(RawWords::Tag(), channel);
    } else {
      wide = channel;
    }
    return mirrored ? RawWords(hn::Reverse(RawWords::Tag(), wide.raw)) : wide;
  };
  return {arrange(red), arrange(green), arrange(blue)};
}

template <std::size_t Count, class Combine>
VG_INLINE void store_floats(float* row, int x, int width, const std::array<Words, Count>& inputs,
                            const Combine& combine) {
  using Floats = Lanes<float>;
  std::array<std::array<std::int16_t, Words::size>, Count> stored;
  for (std::size_t i = 0; i < Count; ++i) inputs[i].store(stored[i].data());
  std::array<float, Words::size> tail;
  const bool fits = x + Words::size <= width;
  for (int lane = 0; lane < Words::size; lane += Floats::size) {
    std::array<Floats, Count> floats;
    for (std::size_t i = 0; i < Count; ++i) {
      floats[i] = hn::ConvertTo(Floats::Tag(), Lanes<std::int32_t>::load(stored[i].data() + lane).raw);
    }
    combine(floats).store((fits ? row + x : tail.data()) + lane);
  }
  if (!fits) std::copy_n(tail.data(), width - x, row + x);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
