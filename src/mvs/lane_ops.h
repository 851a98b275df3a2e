// PatchMatch's operations on packed pixels. Each gives the same bits on every device.
#if defined(VERGENCE_MVS_LANE_OPS_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_LANE_OPS_H_
#undef VERGENCE_MVS_LANE_OPS_H_
#else
#define VERGENCE_MVS_LANE_OPS_H_
#endif

#include <cstdint>

#include "core/float_lanes.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// Positions in an image have this many bits after the point.
inline constexpr int position_bits = 16;
/// What `interpolated` gives for one grey level.
inline constexpr float interpolated_level = 128 * 127;

#if defined(__CUDACC__) || HWY_TARGET == HWY_SCALAR

/// The sum of the differences of two pixels' four bytes.
VG_INLINE Floats colour_distance(Bits a, Bits b) {
#ifdef __CUDACC__
  return static_cast<float>(__vsadu4(a.raw, b.raw));
#else
  Floats sum = 0.0F;
  for (int shift = 0; shift < 32; shift += 8)
    sum = sum + to_float(distance((a >> shift) & 255, (b >> shift) & 255));
  return sum;
#endif
}

/// Bilinear, by the top seven bits of the fractions of `u` and `v`. A quad's bytes are the top left, top
/// right, bottom left and bottom right pixels.
VG_INLINE Floats interpolated(Bits quad, Ints u, Ints v) {
  const Bits across = same_as<std::uint32_t>((u >> 9) & 127);
  const Bits down = same_as<std::uint32_t>((v >> 9) & 127);
  const Bits rows = (quad & 0x00ff00ff) * (Bits(128) - across) + ((quad >> 8) & 0x00ff00ff) * across;
#ifdef __CUDACC__
  return static_cast<float>(__dp2a_lo(rows.raw, down.raw * 255 + 127, 0U));
#else
  return to_float((rows & 0xffff) * (Bits(127) - down) + (rows >> 16) * down);
#endif
}

#else

// The same two functions, on bytes and 16-bit halves.

VG_INLINE Floats colour_distance(Bits a, Bits b) {
  const hn::Repartition<std::uint8_t, Bits::Tag> bytes;
  const auto first = hn::BitCast(bytes, a.raw);
  const auto second = hn::BitCast(bytes, b.raw);
  const Bits differences = hn::BitCast(Bits::Tag(), hn::Sub(hn::Max(first, second), hn::Min(first, second)));
  const Bits pairs = (differences & 0x00ff00ff) + ((differences >> 8) & 0x00ff00ff);
  return to_float((pairs & 0xffff) + (pairs >> 16));
}

VG_INLINE Floats interpolated(Bits quad, Ints u, Ints v) {
  const hn::Repartition<std::uint16_t, Bits::Tag> halves;
  const hn::Repartition<std::int16_t, Bits::Tag> signed_halves;
  alignas(16) static constexpr std::uint32_t low_half_twice[] = {0x01000100, 0x05040504, 0x09080908,
                                                                 0x0d0c0d0c};
  const auto twice = hn::LoadDup128(Bits::Tag(), low_half_twice);
  const Bits u_twice = hn::TableLookupBytes(same_as<std::uint32_t>(u).raw, twice);
  const Bits v_twice = hn::TableLookupBytes(same_as<std::uint32_t>(v).raw, twice);
  const auto across = hn::ShiftRight<9>(hn::BitCast(halves, u_twice.raw));
  const auto down = hn::ShiftRight<9>(hn::BitCast(halves, (v_twice ^ 0xffff).raw));
  const auto left = hn::BitCast(halves, (quad & 0x00ff00ff).raw);
  const auto right = hn::ShiftRight<8>(hn::BitCast(halves, quad.raw));
  const auto rows = hn::Add(hn::ShiftLeft<7>(left), hn::Mul(hn::Sub(right, left), across));
  auto odd = hn::Zero(Ints::Tag());
  const auto even =
      hn::ReorderWidenMulAccumulate(Ints::Tag(), hn::BitCast(signed_halves, rows),
                                    hn::BitCast(signed_halves, down), hn::Zero(Ints::Tag()), odd);
  return to_float(Ints(hn::RearrangeToOddPlusEven(even, odd)));
}

#endif

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
