// Lanes of 32 bits, with what float arithmetic needs beyond lanes.h. Each operation gives the same bits on
// every device.
#if defined(VERGENCE_CORE_FLOAT_LANES_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_CORE_FLOAT_LANES_H_
#undef VERGENCE_CORE_FLOAT_LANES_H_
#else
#define VERGENCE_CORE_FLOAT_LANES_H_
#endif

#include <array>
#include <cmath>
#include <cstdint>

#include "core/lanes.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

using Floats = Lanes<float>;
using Ints = Lanes<int>;
using Bits = Lanes<std::uint32_t>;

#ifdef __CUDACC__

using Mask = bool;

VG_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return fmaf(a.raw, b.raw, c.raw); }
VG_INLINE Floats square_root(Floats a) { return sqrtf(a.raw); }
VG_INLINE Floats magnitude(Floats a) { return fabsf(a.raw); }
VG_INLINE Bits operator^(Bits a, Bits b) { return a.raw ^ b.raw; }
VG_INLINE Mask both(Mask a, Mask b) { return a && b; }
VG_INLINE Mask opposite(Mask a) { return !a; }
VG_INLINE Mask is_set(Bits a) { return a.raw != 0; }

template <class T>
VG_INLINE Lanes<T> gather(const T* table, Ints index) {
  return __ldg(table + index.raw);
}

#else

using Mask = LaneMask<Floats::Tag>;

VG_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
#if HWY_TARGET == HWY_SCALAR
  return std::fma(a.raw.raw, b.raw.raw, c.raw.raw);  // Highway's is not fused here.
#else
  return hn::MulAdd(a.raw, b.raw, c.raw);
#endif
}
VG_INLINE Floats square_root(Floats a) { return hn::Sqrt(a.raw); }
VG_INLINE Floats magnitude(Floats a) { return hn::Abs(a.raw); }
VG_INLINE Mask both(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
VG_INLINE Mask opposite(Mask a) { return {hn::Not(a.raw)}; }
VG_INLINE Mask is_set(Bits a) { return opposite({hn::RebindMask(Floats::Tag(), (a == 0).raw)}); }
/// Bit `i` for lane `i`.
VG_INLINE unsigned set_lanes(Mask mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(Floats::Tag(), mask.raw, bytes.data());
  return bytes[0] | bytes[1] << 8;
}
VG_INLINE Bits select(Mask mask, Bits yes, Bits no) {
  return hn::IfThenElse(hn::RebindMask(Bits::Tag(), mask.raw), yes.raw, no.raw);
}

template <class T>
VG_INLINE Lanes<T> gather(const T* table, Ints index) {
  return hn::GatherIndex(typename Lanes<T>::Tag(), table, index.raw);
}

#endif

VG_INLINE Bits bits(std::uint32_t value) { return static_cast<Bits::Scalar>(value); }
VG_INLINE Floats to_float(Bits a) { return to_float(same_as<int>(a)); }
VG_INLINE Bits lowest_bit(Bits a) { return a & (Bits(0) - a); }
/// `a`, or 0.
VG_INLINE Bits where(Mask mask, Bits a) { return select(mask, a, Bits(0)); }
VG_INLINE Floats where(Mask mask, Floats a) { return select(mask, a, 0.0F); }
VG_INLINE Floats where(Mask mask, float a) { return where(mask, Floats(a)); }
VG_INLINE Floats squared(Floats a) { return a * a; }

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
