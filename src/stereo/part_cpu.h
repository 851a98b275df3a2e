// The CPU's `Part`: a vector of one cell's labels, a byte each.
#if defined(VERGENCE_STEREO_PART_CPU_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_STEREO_PART_CPU_H_
#undef VERGENCE_STEREO_PART_CPU_H_
#else
#define VERGENCE_STEREO_PART_CPU_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/lanes.h"
#include "stereo/stages.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace st = stereo_stages;

template <int Labels>
using PartOfUpTo = Lanes<std::uint8_t, std::min(Lanes<std::uint8_t>::size, Labels)>;

/// Cells with few labels take a narrower vector, which saves memory and shortens `least`.
template <class Work>
VG_INLINE void with_part_for(int labels, const Work& work) {
  if (labels <= 16) return work(PartOfUpTo<16>());
  if (labels <= 32) return work(PartOfUpTo<32>());
  work(PartOfUpTo<st::max_labels>());
}

/// Calls `work<Part, Parts>()`, where `Parts` is the vectors in a cell, or 0 if they are many.
template <class Work>
VG_INLINE void with_cell_form(const st::Volume& volume, const Work& work) {
  with_part_for(volume.labels, [&]<class Part>(Part) VG_LAMBDA {
    const int parts = volume.stride / Part::size;
    if constexpr (Part::size > 1) {
      if (parts == 1) return work.template operator()<Part, 1>();
    }
    if constexpr (Part::size == Lanes<std::uint8_t>::size) {
      if constexpr (Part::size > 1) {
        if (parts == 2) return work.template operator()<Part, 2>();
        if (parts == 3) return work.template operator()<Part, 3>();
        if (parts == 4) return work.template operator()<Part, 4>();
      }
      work.template operator()<Part, 0>();
    }
  });
}

/// The least lane, in every lane.
template <int Cap>
VG_INLINE Lanes<std::uint8_t, Cap> least(Lanes<std::uint8_t, Cap> part) {
  using Part = Lanes<std::uint8_t, Cap>;
  if constexpr (Part::size == 1) {
    return part;
  } else {
#if HWY_TARGET != HWY_SCALAR
    const auto fold = [](auto vector) VG_LAMBDA {
      const hn::DFromV<decltype(vector)> tag;
      const hn::Half<decltype(tag)> half;
      if constexpr (hn::MaxLanes(tag) > 16) {
        return hn::Min(hn::LowerHalf(half, vector), hn::UpperHalf(half, vector));
      } else {
        return vector;
      }
    };
    const auto block = fold(fold(part.raw));
    // Highway 1.0.3 has no minimum over bytes.
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
    const __m128i pairs = _mm_min_epu8(block.raw, _mm_srli_epi16(block.raw, 8));
    return Part(_mm_cvtsi128_si32(_mm_minpos_epu16(pairs)));
#elif HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_EMU128
    return Part(vminvq_u8(block.raw));
#else
    std::array<std::uint8_t, 16> bytes;
    hn::StoreU(block, hn::Full128<std::uint8_t>(), bytes.data());
    return Part(*std::min_element(bytes.begin(), bytes.end()));
#endif
#endif
  }
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
