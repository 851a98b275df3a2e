// A part of a label vector: four consecutive labels of as many pixels as one instruction handles.
#if defined(VERGENCE_MRF_PART_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MRF_PART_MATH_H_
#undef VERGENCE_MRF_PART_MATH_H_
#else
#define VERGENCE_MRF_PART_MATH_H_
#endif

#include <array>
#include <cstdint>

#include "core/lanes.h"

VG_BEGIN_BACKEND;
namespace vergence::mrf::VG_BACKEND {

#ifdef __CUDACC__
inline constexpr bool on_gpu = true;
#else
inline constexpr bool on_gpu = false;
#endif

#if defined(__CUDACC__) || HWY_TARGET == HWY_SCALAR

inline constexpr int part_pixels = 1;

// Where a lane value is a single number, a part is four of them.
struct alignas(16) Part {
  float a, b, c, d;
};

VG_INLINE Part splat(float value) { return {value, value, value, value}; }
VG_INLINE Part operator+(Part p, Part q) { return {p.a + q.a, p.b + q.b, p.c + q.c, p.d + q.d}; }
VG_INLINE Part operator-(Part p, Part q) { return {p.a - q.a, p.b - q.b, p.c - q.c, p.d - q.d}; }
VG_INLINE Part operator*(Part p, Part q) { return {p.a * q.a, p.b * q.b, p.c * q.c, p.d * q.d}; }

VG_INLINE float lesser(float a, float b) {
#ifdef __CUDACC__
  return fminf(a, b);
#else
  return a < b ? a : b;
#endif
}

VG_INLINE Part min(Part p, Part q) {
  return {lesser(p.a, q.a), lesser(p.b, q.b), lesser(p.c, q.c), lesser(p.d, q.d)};
}
VG_INLINE Part add_min(Part p, Part q, Part r) { return min(p + q, r); }
VG_INLINE Part if_less(Part p, Part q, Part yes, Part no) {
  return {p.a < q.a ? yes.a : no.a, p.b < q.b ? yes.b : no.b, p.c < q.c ? yes.c : no.c,
          p.d < q.d ? yes.d : no.d};
}
VG_INLINE Part least_of_four(Part p) { return splat(lesser(lesser(p.a, p.b), lesser(p.c, p.d))); }

/// Four of the eight labels in `low` and `high`, from the `Skip`th on.
template <int Skip>
VG_INLINE Part window(Part low, Part high) {
  if constexpr (Skip == 1) return {low.b, low.c, low.d, high.a};
  if constexpr (Skip == 2) return {low.c, low.d, high.a, high.b};
  return {low.d, high.a, high.b, high.c};
}

VG_INLINE Part load_part(const float* from) {
#ifdef __CUDACC__
  const float4 values = *reinterpret_cast<const float4*>(from);
  return {values.x, values.y, values.z, values.w};
#else
  return {from[0], from[1], from[2], from[3]};
#endif
}

VG_INLINE void store_part(float* to, Part p) {
#ifdef __CUDACC__
  *reinterpret_cast<float4*>(to) = {p.a, p.b, p.c, p.d};
#else
  to[0] = p.a, to[1] = p.b, to[2] = p.c, to[3] = p.d;
#endif
}

VG_INLINE Part gather(const float* base, const std::int64_t* offsets) { return load_part(base + *offsets); }
VG_INLINE void scatter(float* base, const std::int64_t* offsets, Part p) { store_part(base + *offsets, p); }
VG_INLINE Part spread(const float* values) { return splat(*values); }

#else

namespace hn = hwy::HWY_NAMESPACE;
using Part = vergence::VG_BACKEND::Lanes<float>;
using PartTag = Part::Tag;

// A pixel per 128-bit block: few labels still fill the vector, and no shuffle crosses a block.
inline constexpr int part_pixels = Part::size / 4;

VG_INLINE Part splat(float value) { return value; }
VG_INLINE Part if_less(Part p, Part q, Part yes, Part no) { return select(p < q, yes, no); }

VG_INLINE Part least_of_four(Part p) {
  const auto pairs = hn::Min(p.raw, hn::Shuffle2301(p.raw));
  return {hn::Min(pairs, hn::Shuffle1032(pairs))};
}

template <int Skip>
VG_INLINE Part window(Part low, Part high) {
  return {hn::CombineShiftRightBytes<4 * Skip>(PartTag(), high.raw, low.raw)};
}

VG_INLINE Part load_part(const float* from) { return Part::load(from); }
VG_INLINE void store_part(float* to, Part p) { p.store(to); }

/// The vector whose 128-bit blocks are `block(tag, First)` and onwards.
template <int First, class Tag, class Block>
VG_INLINE hn::Vec<Tag> join_blocks(Tag tag, const Block& block) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return block(tag, First);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, join_blocks<First + hn::MaxLanes(Tag()) / 8>(half, block),
                       join_blocks<First>(half, block));
  }
}

template <class Tag>
VG_INLINE void store_blocks(Tag tag, hn::Vec<Tag> blocks, float* base, const std::int64_t* offsets) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    hn::StoreU(blocks, tag, base + *offsets);
  } else {
    const hn::Half<Tag> half;
    store_blocks(half, hn::LowerHalf(half, blocks), base, offsets);
    store_blocks(half, hn::UpperHalf(half, blocks), base, offsets + hn::MaxLanes(Tag()) / 8);
  }
}

VG_INLINE Part gather(const float* base, const std::int64_t* offsets) {
  return {join_blocks<0>(PartTag(),
                         [&](auto tag, int i) VG_LAMBDA { return hn::LoadU(tag, base + offsets[i]); })};
}
VG_INLINE void scatter(float* base, const std::int64_t* offsets, Part p) {
  store_blocks(PartTag(), p.raw, base, offsets);
}
VG_INLINE Part spread(const float* values) {
  return {join_blocks<0>(PartTag(), [&](auto tag, int i) VG_LAMBDA { return hn::Set(tag, values[i]); })};
}

#endif

inline constexpr int part_floats = 4 * part_pixels;

template <class T>
using PerPixel = std::array<T, part_pixels>;
using Offsets = PerPixel<std::int64_t>;

/// `value(i)` for each pixel i of a part.
template <class Value>
VG_INLINE auto per_pixel(const Value& value) {
  PerPixel<decltype(value(0))> values;
  VG_UNROLL
  for (int i = 0; i < part_pixels; ++i) values[i] = value(i);
  return values;
}

/// A part's values, pixel after pixel.
struct alignas(16) PartValues {
  std::array<float, part_floats> values;

  VG_INLINE float& at(int pixel, int label) { return values[4 * pixel + label]; }
  VG_INLINE Part pack() const { return load_part(values.data()); }
};

VG_INLINE PartValues unpack(Part part) {
  PartValues unpacked;
  store_part(unpacked.values.data(), part);
  return unpacked;
}

/// Part `part` of the pixels at `offsets` in a volume; zeros for a thread that has no such part.
template <class Labels>
VG_INLINE Part load(const Labels& labels, const float* volume, const Offsets& offsets, int part) {
  return labels.holds(part) ? gather(volume + labels.first_label(part), offsets.data()) : splat(0);
}

template <class Labels>
VG_INLINE void store(const Labels& labels, float* volume, const Offsets& offsets, int part, Part values) {
#ifdef __CUDACC__
  // For a plain `if` nvcc emits a branch, and then a sweep's stores cannot overlap with its shuffles.
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.f32 [%1], {%2, %3, %4, %5}; }"
               :
               : "r"(int{labels.holds(part)}),
                 "l"(__cvta_generic_to_global(volume + labels.first_label(part) + offsets[0])), "f"(values.a),
                 "f"(values.b), "f"(values.c), "f"(values.d)
               : "memory");
#else
  if (labels.holds(part)) scatter(volume + labels.first_label(part), offsets.data(), values);
#endif
}

}  // namespace vergence::mrf::VG_BACKEND
VG_END_BACKEND;

#endif
