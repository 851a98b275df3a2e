// The CPU's half of core/lanes.h.
#if defined(VERGENCE_CORE_LANES_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_CORE_LANES_CPU_H_
#undef VERGENCE_CORE_LANES_CPU_H_
#else
#define VERGENCE_CORE_LANES_CPU_H_
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <type_traits>

#include "core/portable.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace hn = hwy::HWY_NAMESPACE;

/// A whole vector, or its first `Cap` lanes.
template <class T, int Cap = HWY_MAX_BYTES / static_cast<int>(sizeof(T))>
struct Lanes {
  using Tag = hn::CappedTag<T, Cap>;
  using Scalar = std::conditional_t<std::is_integral_v<T>, int, T>;
  static constexpr int size = static_cast<int>(hn::MaxLanes(Tag()));

  hn::Vec<Tag> raw;

  Lanes() = default;
  // NOLINTBEGIN(google-explicit-constructor): expressions mix vectors and numbers.
  VG_INLINE Lanes(hn::Vec<Tag> vector) : raw(vector) {}
  VG_INLINE Lanes(Scalar value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}
  // NOLINTEND(google-explicit-constructor)

  /// 0, 1, 2 and so on.
  static VG_INLINE Lanes indices() { return hn::Iota(Tag(), 0); }

  /// From `size` elements of `T` or of a narrower type.
  template <class Stored>
  static VG_INLINE Lanes load(const Stored* source) {
    if constexpr (std::is_same_v<Stored, T>) {
      return hn::LoadU(Tag(), source);
    } else {
      return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<Stored, Tag>(), source));
    }
  }

  /// To `size` elements of `T` or of a narrower type that holds the values.
  template <class Stored>
  VG_INLINE void store(Stored* destination) const {
    if constexpr (std::is_same_v<Stored, T>) {
      hn::StoreU(raw, Tag(), destination);
    } else {
      const hn::Rebind<Stored, Tag> narrow;
      hn::StoreU(hn::DemoteTo(narrow, raw), narrow, destination);
    }
  }
};

template <class Tag>
struct LaneMask {
  hn::Mask<Tag> raw;
};

template <class T, int Cap>
using Operand = std::type_identity_t<Lanes<T, Cap>>;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names.
#define VG_LANE_OPERATION(name, expression)                          \
  template <class T, int Cap>                                        \
  VG_INLINE Lanes<T, Cap> name(Lanes<T, Cap> a, Operand<T, Cap> b) { \
    return expression;                                               \
  }
#define VG_LANE_COMPARISON(name, expression)                                                 \
  template <class T, int Cap>                                                                \
  VG_INLINE LaneMask<typename Lanes<T, Cap>::Tag> name(Lanes<T, Cap> a, Operand<T, Cap> b) { \
    return {expression};                                                                     \
  }
// NOLINTEND(bugprone-macro-parentheses)

VG_LANE_OPERATION(operator+, hn::Add(a.raw, b.raw))
VG_LANE_OPERATION(operator-, hn::Sub(a.raw, b.raw))
VG_LANE_OPERATION(operator*, hn::Mul(a.raw, b.raw))
VG_LANE_OPERATION(operator/, hn::Div(a.raw, b.raw))
VG_LANE_OPERATION(operator&, hn::And(a.raw, b.raw))
VG_LANE_OPERATION(operator|, hn::Or(a.raw, b.raw))
VG_LANE_OPERATION(operator^, hn::Xor(a.raw, b.raw))
VG_LANE_OPERATION(min, hn::Min(a.raw, b.raw))
VG_LANE_OPERATION(max, hn::Max(a.raw, b.raw))
VG_LANE_OPERATION(multiply_high, hn::MulHigh(a.raw, b.raw))  // (a * b) >> 16, of 16-bit lanes
VG_LANE_OPERATION(average, hn::AverageRound(a.raw, b.raw))   // (a + b + 1) >> 1, of unsigned lanes
VG_LANE_OPERATION(excess, hn::SaturatedSub(a.raw, b.raw))    // max(a - b, 0), of unsigned lanes
VG_LANE_COMPARISON(operator<, hn::Lt(a.raw, b.raw))
VG_LANE_COMPARISON(operator>, hn::Lt(b.raw, a.raw))
VG_LANE_COMPARISON(operator==, hn::Eq(a.raw, b.raw))

#undef VG_LANE_OPERATION
#undef VG_LANE_COMPARISON

template <class T, int Cap>
VG_INLINE Lanes<T, Cap> operator>>(Lanes<T, Cap> a, int bits) {
  return hn::ShiftRightSame(a.raw, bits);
}

template <class T, int Cap>
VG_INLINE Lanes<T, Cap> operator<<(Lanes<T, Cap> a, int bits) {
  return hn::ShiftLeftSame(a.raw, bits);
}

/// |a - b|
template <class T, int Cap>
VG_INLINE Lanes<T, Cap> distance(Lanes<T, Cap> a, Operand<T, Cap> b) {
  if constexpr (std::is_unsigned_v<T>) {
    return max(a, b) - min(a, b);
  } else {
    return hn::Abs(hn::Sub(a.raw, b.raw));
  }
}

/// min(a + b, c). The sum of 8- or 16-bit lanes may be too large for them.
template <class T, int Cap>
VG_INLINE Lanes<T, Cap> add_min(Lanes<T, Cap> a, Operand<T, Cap> b, Operand<T, Cap> c) {
  if constexpr (sizeof(T) <= 2) {
    return hn::Min(hn::SaturatedAdd(a.raw, b.raw), c.raw);
  } else {
    return min(a + b, c);
  }
}

/// The same values in another type of the same size.
template <class To, class T, int Cap>
VG_INLINE Lanes<To, Cap> same_as(Lanes<T, Cap> a) {
  return hn::BitCast(typename Lanes<To, Cap>::Tag(), a.raw);
}

template <int Cap>
VG_INLINE Lanes<float, Cap> to_float(Lanes<int, Cap> a) {
  return hn::ConvertTo(typename Lanes<float, Cap>::Tag(), a.raw);
}

/// Towards zero.
template <int Cap>
VG_INLINE Lanes<int, Cap> truncated(Lanes<float, Cap> a) {
  return hn::ConvertTo(typename Lanes<int, Cap>::Tag(), a.raw);
}

template <int Cap>
VG_INLINE Lanes<int, Cap> bits_of(Lanes<float, Cap> a) {
  return same_as<int>(a);
}

template <class Tag, class T, int Cap>
VG_INLINE Lanes<T, Cap> select(LaneMask<Tag> mask, Lanes<T, Cap> yes, Operand<T, Cap> no) {
  return hn::IfThenElse(mask.raw, yes.raw, no.raw);
}

template <class Tag>
VG_INLINE LaneMask<Tag> either(LaneMask<Tag> a, LaneMask<Tag> b) {
  return {hn::Or(a.raw, b.raw)};
}

/// For skipping work. No lane's result may depend on it, because devices differ in their lanes.
template <class Tag>
VG_INLINE bool any(LaneMask<Tag> mask) {
  return !hn::AllFalse(Tag(), mask.raw);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
