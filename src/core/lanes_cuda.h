// The GPU's half of core/lanes.h. lanes_cpu.h describes the operations.
#pragma once

#include <type_traits>

#include "core/portable.h"

namespace vergence::gpu {

/// Narrow integers are held in a whole register, which spares the instructions that would wrap them.
template <class T>
struct Lanes {
  using Scalar = std::conditional_t<(sizeof(T) < sizeof(int)), int, T>;
  static constexpr int size = 1;

  Scalar raw;

  Lanes() = default;
  VG_INLINE Lanes(Scalar value) : raw(value) {}

  static VG_INLINE Lanes indices() { return 0; }

  template <class Stored>
  static VG_INLINE Lanes load(const Stored* source) {
    return *source;
  }

  template <class Stored>
  VG_INLINE void store(Stored* destination) const {
    *destination = static_cast<Stored>(raw);
  }
};

template <class T>
using Operand = std::type_identity_t<Lanes<T>>;

#define VG_LANE_OPERATION(Result, name, expression) \
  template <class T>                                \
  VG_INLINE Result name(Lanes<T> a, Operand<T> b) { \
    return expression;                              \
  }

VG_LANE_OPERATION(Lanes<T>, operator+, a.raw + b.raw)
VG_LANE_OPERATION(Lanes<T>, operator-, a.raw - b.raw)
VG_LANE_OPERATION(Lanes<T>, operator*, (a.raw) * (b.raw))
VG_LANE_OPERATION(Lanes<T>, operator/, a.raw / b.raw)
VG_LANE_OPERATION(Lanes<T>, operator&, (a.raw) & (b.raw))
VG_LANE_OPERATION(Lanes<T>, operator|, a.raw | b.raw)
VG_LANE_OPERATION(Lanes<T>, operator>>, a.raw >> b.raw)
VG_LANE_OPERATION(Lanes<T>, operator<<, a.raw << b.raw)
VG_LANE_OPERATION(Lanes<T>, min, ::min(a.raw, b.raw))
VG_LANE_OPERATION(Lanes<T>, max, ::max(a.raw, b.raw))
VG_LANE_OPERATION(Lanes<T>, distance, ::abs(a.raw - b.raw))
VG_LANE_OPERATION(bool, operator<, a.raw < b.raw)
VG_LANE_OPERATION(bool, operator>, a.raw > b.raw)
VG_LANE_OPERATION(bool, operator==, a.raw == b.raw)

#undef VG_LANE_OPERATION

template <class T>
VG_INLINE Lanes<T> multiply_high(Lanes<T> a, Operand<T> b) {
  using Product = std::conditional_t<std::is_signed_v<T>, int, unsigned>;
  return static_cast<int>((static_cast<Product>(a.raw) * static_cast<Product>(b.raw)) >> 16);
}

template <class T>
VG_INLINE Lanes<T> add_min(Lanes<T> a, Operand<T> b, Operand<T> c) {
  return min(a + b, c);
}

template <class To, class T>
VG_INLINE Lanes<To> same_as(Lanes<T> a) {
  return a.raw;
}

VG_INLINE Lanes<float> to_float(Lanes<int> a) { return static_cast<float>(a.raw); }
VG_INLINE Lanes<int> truncated(Lanes<float> a) { return static_cast<int>(a.raw); }
VG_INLINE Lanes<int> bits_of(Lanes<float> a) { return __float_as_int(a.raw); }

template <class T>
VG_INLINE Lanes<T> select(bool mask, Lanes<T> yes, Operand<T> no) {
  return mask ? yes.raw : no.raw;
}

VG_INLINE bool either(bool a, bool b) { return a || b; }
VG_INLINE bool any(bool mask) { return mask; }

}  // namespace vergence::gpu
