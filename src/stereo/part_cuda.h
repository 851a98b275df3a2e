// The GPU's `Part`: two labels in the halves of a register. Values stay below 2^15, so that ordinary
// 32-bit arithmetic cannot carry between them. Hopper has the minima as single instructions.
#pragma once

#include <cstdint>

#include "core/warp_cuda.h"

namespace vergence::gpu {

struct Pair {
  std::uint32_t raw;

  Pair() = default;
  VG_INLINE Pair(int both) : raw(both * 0x10001U) {}

  static VG_INLINE Pair from_bits(std::uint32_t bits) {
    Pair pair;
    pair.raw = bits;
    return pair;
  }
  static VG_INLINE Pair even_bytes(std::uint32_t word) { return from_bits(word & 0x00FF00FF); }
  static VG_INLINE Pair odd_bytes(std::uint32_t word) { return from_bits(__byte_perm(word, 0, 0x4341)); }
};

/// Only the top bit of each half counts.
struct PairMask {
  std::uint32_t raw;
};

VG_INLINE Pair operator+(Pair a, Pair b) { return Pair::from_bits(a.raw + b.raw); }
VG_INLINE Pair operator-(Pair a, Pair b) { return Pair::from_bits(a.raw - b.raw); }
VG_INLINE Pair operator>>(Pair a, int bits) {
  return Pair::from_bits((a.raw >> bits) & Pair(0xFFFF >> bits).raw);
}
VG_INLINE Pair min(Pair a, Pair b) { return Pair::from_bits(__vminu2(a.raw, b.raw)); }
VG_INLINE Pair add_min(Pair a, Pair b, Pair c) {
  return Pair::from_bits(__viaddmin_u16x2(a.raw, b.raw, c.raw));
}
VG_INLINE Pair average(Pair a, Pair b) { return (a + b + 1) >> 1; }
VG_INLINE Pair excess(Pair a, Pair b) { return Pair::from_bits(__vmaxu2(a.raw, b.raw)) - b; }
VG_INLINE PairMask operator>(Pair a, Pair b) { return {(a + 0x7FFF - b).raw}; }
VG_INLINE PairMask either(PairMask a, PairMask b) { return {a.raw | b.raw}; }

VG_INLINE Pair select(PairMask mask, Pair yes, Pair no) {
  std::uint32_t spread;  // __byte_perm cannot ask for a byte's sign.
  asm("prmt.b32 %0, %1, 0, 0xBB99;" : "=r"(spread) : "r"(mask.raw));
  return Pair::from_bits((yes.raw & spread) | (no.raw & ~spread));
}

/// The lesser half, in both.
VG_INLINE Pair least(Pair pair) { return min(pair, Pair::from_bits(__byte_perm(pair.raw, 0, 0x1032))); }

}  // namespace vergence::gpu
