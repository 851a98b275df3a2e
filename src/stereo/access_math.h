// Reads and writes stereo's planes as 16-bit lanes, `Words`. Each device provides:
//   load_every_other(p)    p[0], p[2], p[4] and so on
//   load_each_twice(p)     p[0], p[0], p[1], p[1] and so on
//   load_colours<C>(...)   red, green and blue of a caller's row, from its right end if mirrored
//   store_floats(...)      a function of several Words as floats, to a row without slack
#if defined(VERGENCE_STEREO_ACCESS_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_STEREO_ACCESS_MATH_H_
#undef VERGENCE_STEREO_ACCESS_MATH_H_
#else
#define VERGENCE_STEREO_ACCESS_MATH_H_
#endif

#include <algorithm>
#include <array>

#include "stereo/stages.h"

#ifdef __CUDACC__
#include "stereo/access_cuda.h"
#else
#include "stereo/access_cpu.h"
#endif

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace st = stereo_stages;

using Colour = std::array<Words, 3>;

template <class T>
VG_INLINE T* nearest_row(const Plane<T>& plane, int y) {
  return plane.row(std::min(std::max(y, 0), plane.height - 1));
}

template <class T>
VG_INLINE Words fetch(const Plane<T>& plane, int x, int y) {
  return Words::load(nearest_row(plane, y) + x);
}

/// For the pixels from (x, y) on, the cell that lies (i, j) cells from their own.
template <int Shift, class T>
VG_INLINE Words fetch_cell(const Plane<T>& cells, int x, int y, int i, int j) {
  const T* source = nearest_row(cells, (y >> Shift) + j) + (x >> Shift) + i;
  if constexpr (Shift == 0) {
    return Words::load(source);
  } else {
    return load_each_twice(source);
  }
}

template <int Shift = 0>
VG_INLINE Colour fetch_colour(const st::Colours& cells, int x, int y, int i = 0, int j = 0) {
  return {fetch_cell<Shift>(cells[0], x, y, i, j), fetch_cell<Shift>(cells[1], x, y, i, j),
          fetch_cell<Shift>(cells[2], x, y, i, j)};
}

VG_INLINE Words contrast(const Colour& a, const Colour& b) {
  return max(max(distance(a[0], b[0]), distance(a[1], b[1])), distance(a[2], b[2]));
}

template <class T>
VG_INLINE void put(const Plane<T>& plane, int x, int y, Words value) {
  value.store(plane.row(y) + x);
  st::repeat_edges(plane, x, x + Words::size, y);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
