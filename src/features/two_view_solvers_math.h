// Random minimal samples, and the models that fit them exactly. Each lane has its own sample.
#if defined(VERGENCE_FEATURES_TWO_VIEW_SOLVERS_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_FEATURES_TWO_VIEW_SOLVERS_MATH_H_
#undef VERGENCE_FEATURES_TWO_VIEW_SOLVERS_MATH_H_
#else
#define VERGENCE_FEATURES_TWO_VIEW_SOLVERS_MATH_H_
#endif

#include <array>
#include <cstdint>

#include "features/two_view_math.h"

VG_BEGIN_BACKEND;
namespace vergence::two_view::VG_BACKEND {

template <int Size>
using Sample = std::array<Match, Size>;

struct Hypothesis {
  Model<Floats> model;
  Mask is_plausible;
};

VG_INLINE Bits scrambled(Bits value) {
  value = (value ^ (value >> 16)) * bits(0x7FEB352DU);
  value = (value ^ (value >> 15)) * bits(0x846CA68BU);
  return value ^ (value >> 16);
}

/// Different matches from `pool`, which depend on nothing but `number` and `key`.
template <int Size>
VG_INLINE Sample<Size> draw_sample(const MatchSet& pool, int count, Ints number, std::uint32_t key) {
  constexpr int fraction_bits = 19;
  static_assert(most_searched <= 1 << (31 - fraction_bits));
  Bits random = scrambled(same_as<std::uint32_t>(number)) ^ bits(key);
  std::array<Ints, Size> ascending;
  Sample<Size> sample;
  VG_UNROLL
  for (int i = 0; i < Size; ++i) {
    random = scrambled(random + bits(0x9E3779B9U));
    Ints index = (same_as<int>(random >> (32 - fraction_bits)) * (count - i)) >> fraction_bits;
    VG_UNROLL
    for (int j = 0; j < i; ++j) index = select(index < ascending[j], index, index + 1);
    VG_UNROLL
    for (int axis = 0; axis < 4; ++axis) sample[i][axis] = gather(pool.coordinates[axis], index);
    VG_UNROLL
    for (int j = 0; j < i; ++j) {
      const Ints lesser = min(ascending[j], index);
      index = max(ascending[j], index);
      ascending[j] = lesser;
    }
    ascending[i] = index;
  }
  return sample;
}

/// The points of a sample in one image, measured from the first.
template <int Size>
struct Figure {
  VG_INLINE Figure(const Sample<Size>& sample, int image) {
    VG_UNROLL
    for (int i = 0; i < Size; ++i) {
      x[i] = sample[i][2 * image] - sample[0][2 * image];
      y[i] = sample[i][2 * image + 1] - sample[0][2 * image + 1];
      extent = max(extent, max(magnitude(x[i]), magnitude(y[i])));
    }
  }

  /// Twice a triangle's signed area.
  VG_INLINE Floats area(int i, int j, int k) const {
    return (x[j] - x[i]) * (y[k] - y[i]) - (y[j] - y[i]) * (x[k] - x[i]);
  }

  /// Whether a triangle of that area is higher than `height`, roughly.
  VG_INLINE Mask rises(Floats twice_area, float height) const {
    return magnitude(twice_area) > extent * height;
  }

  VG_INLINE Mask leaves_a_line(float height) const {
    Floats largest = 0.0F;
    VG_UNROLL
    for (int i = 2; i < Size; ++i) {
      VG_UNROLL
      for (int j = 1; j < i; ++j) {
        const Floats size = magnitude(x[i] * y[j] - y[i] * x[j]);
        largest = select(size > largest, size, largest);  // Devices differ in the `max` of a NaN.
      }
    }
    return rises(largest, height);
  }

  std::array<Floats, Size> x;
  std::array<Floats, Size> y;
  Floats extent = 0.0F;
};

struct FourPoints {
  using Geometry = Homography;
  static constexpr int size = 4;
  static constexpr int solutions = 1;

  /// Three points are a basis, and the areas that the fourth spans with them are its coordinates.
  static VG_INLINE std::array<Hypothesis, 1> solve(const Sample<4>& sample, const Model<float>& /*plane*/,
                                                   float threshold) {
    const Figure<4> a(sample, 0);
    const Figure<4> b(sample, 1);
    const Floats basis = a.area(0, 1, 2);
    const Floats mapped_basis = b.area(0, 1, 2);
    Mask is_plausible = both(a.rises(basis, threshold), b.rises(mapped_basis, threshold));
    Matrix<Floats> m;
    m.fill(0.0F);
    VG_UNROLL
    for (int i = 0; i < 3; ++i) {
      const int j = (i + 1) % 3;
      const int k = (i + 2) % 3;
      const Floats area = a.area(j, k, 3);
      const Floats mapped = b.area(j, k, 3);
      // The points lie on one side of the horizon if all triangles keep their sense, or all reverse it.
      const Floats depth = mapped / (area * mapped_basis);
      is_plausible = both(both(is_plausible, depth * basis > 0.0F),
                          both(a.rises(area, threshold), b.rises(mapped, threshold)));
      const Vector<Floats> side = cross<Floats>({a.x[j], a.y[j], 1.0F}, {a.x[k], a.y[k], 1.0F});
      const Vector<Floats> corner{b.x[i] * depth, b.y[i] * depth, depth};
      VG_UNROLL
      for (int entry = 0; entry < 9; ++entry)
        m[entry] = mul_add(corner[entry / 3], side[entry % 3], m[entry]);
    }
    return {{{{m, sample[0], a.extent}, is_plausible}}};
  }
};

/// A fundamental matrix in pixels, from one in units of `extent`.
VG_INLINE Matrix<Floats> in_pixels(const Matrix<Floats>& m, Floats extent) {
  const Floats inverse = Floats(1.0F) / extent;
  return times(rescaled(m, inverse, inverse), extent / square_root(dot(m, m)));
}

struct SevenPoints {
  using Geometry = Fundamental;
  static constexpr int size = 7;
  static constexpr int solutions = 3;

  using Equation = std::array<Floats, 8>;
  using Pencil = std::array<Matrix<Floats>, 2>;

  /// In a mirror whose normal has a squared length of 2, and starts at `first`.
  static VG_INLINE void reflect(Equation& vector, const Equation& normal, int first) {
    Floats along = 0.0F;
    VG_UNROLL
    for (int i = first; i < 8; ++i) along = mul_add(vector[i], normal[i], along);
    along = Floats(0.0F) - along;
    VG_UNROLL
    for (int i = first; i < 8; ++i) vector[i] = mul_add(along, normal[i], vector[i]);
  }

  /// Two matrices that span those that fit. The match at the origin makes the last entry 0, and Householder's
  /// reflections solve for the others without pivoting.
  static VG_INLINE Pencil pencil_through(const Figure<7>& a, const Figure<7>& b, Floats scale) {
    std::array<Equation, 6> rows;
    VG_UNROLL
    for (int i = 0; i < 6; ++i) {
      const Floats x = a.x[i + 1] * scale;
      const Floats y = a.y[i + 1] * scale;
      const Floats u = b.x[i + 1] * scale;
      const Floats v = b.y[i + 1] * scale;
      Equation& row = rows[i];
      row = {u * x, u * y, u, v * x, v * y, v, x, y};
      VG_UNROLL
      for (int j = 0; j < i; ++j) reflect(row, rows[j], j);
      Floats sum = 1e-30F;  // An equation that repeats the others gives no mirror.
      VG_UNROLL
      for (int j = i; j < 8; ++j) sum = mul_add(row[j], row[j], sum);
      const Floats length = square_root(sum);
      row[i] = select(row[i] < 0.0F, row[i] - length, row[i] + length);
      const Floats factor = Floats(1.0F) / square_root(length * magnitude(row[i]));
      VG_UNROLL
      for (int j = i; j < 8; ++j) row[j] = row[j] * factor;
    }
    Pencil pencil;
    VG_UNROLL
    for (int k = 0; k < 2; ++k) {
      Equation f;
      f.fill(0.0F);
      f[6 + k] = 1.0F;
      VG_UNROLL
      for (int j = 5; j >= 0; --j) reflect(f, rows[j], j);
      pencil[k] = {f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], 0.0F};
    }
    return pencil;
  }

  /// The weights of the pencil's two matrices that make it singular. The last two pairs may be NaN.
  static VG_INLINE std::array<std::array<Floats, 2>, 3> singular_members(const Pencil& pencil) {
    const Matrix<Floats> first = cofactors(pencil[0]);
    const Matrix<Floats> second = cofactors(pencil[1]);
    const std::array<Floats, 4> cubic{dot(row_of(first, 0), row_of(pencil[0], 0)), dot(first, pencil[1]),
                                      dot(second, pencil[0]), dot(row_of(second, 0), row_of(pencil[1], 0))};
    // Either the cubic changes sign between -1 and 1, or the one with its coefficients reversed does.
    const Mask reversed = magnitude(cubic[0] + cubic[2]) > magnitude(cubic[1] + cubic[3]);
    std::array<Floats, 4> c;
    VG_UNROLL
    for (int i = 0; i < 4; ++i) c[i] = select(reversed, cubic[3 - i], cubic[i]);
    Floats root = 0.0F;
    Floats uphill = select(c[1] + c[3] > 0.0F, Floats(0.5F), -0.5F);
    for (int bit = 0; bit < 22; ++bit) {
      const Floats value = mul_add(mul_add(c[3], root, c[2]), root * root, mul_add(c[1], root, c[0]));
      root = select(value > 0.0F, root - uphill, root + uphill);
      uphill = uphill * 0.5F;
    }
    const Floats linear = mul_add(c[3], root, c[2]);
    const Floats constant = mul_add(linear, root, c[1]);
    const Floats spread = square_root(linear * linear - c[3] * constant * 4.0F);
    const Floats larger = select(linear < 0.0F, linear - spread, linear + spread) * -0.5F;
    const auto in_order = [&](Floats p, Floats q) VG_LAMBDA {
      return std::array<Floats, 2>{select(reversed, q, p), select(reversed, p, q)};
    };
    return {in_order(1.0F, root), in_order(c[3], larger), in_order(larger, constant)};
  }

  /// Whether all the points can lie in front of both cameras: the oriented epipolar constraint.
  static VG_INLINE Mask is_oriented(const Matrix<Floats>& m, const Figure<7>& a, const Figure<7>& b) {
    const Matrix<Floats> multiples = cofactors(m);
    Vector<Floats> epipole = column_of(multiples, 0);
    VG_UNROLL
    for (int column = 1; column < 3; ++column) {
      const Vector<Floats> other = column_of(multiples, column);
      const Mask is_longer = dot(other, other) > dot(epipole, epipole);
      VG_UNROLL
      for (int i = 0; i < 3; ++i) epipole[i] = select(is_longer, other[i], epipole[i]);
    }
    Floats votes = 0.0F;
    VG_UNROLL
    for (int i = 0; i < 7; ++i) {
      const Vector<Floats> line = image_of(m, a.x[i], a.y[i]);
      const Floats sense =
          line[0] * (epipole[1] - epipole[2] * b.y[i]) - line[1] * (epipole[0] - epipole[2] * b.x[i]);
      votes = votes + where(sense > 0.0F, 1.0F) - where(sense < 0.0F, 1.0F);
    }
    return magnitude(votes) == 7.0F;
  }

  static VG_INLINE std::array<Hypothesis, 3> solve(const Sample<7>& sample, const Model<float>& /*plane*/,
                                                   float threshold) {
    const Figure<7> a(sample, 0);
    const Figure<7> b(sample, 1);
    const Mask is_spread = both(a.leaves_a_line(8 * threshold), b.leaves_a_line(8 * threshold));
    const Floats extent = max(a.extent, b.extent);
    const Pencil pencil = pencil_through(a, b, Floats(1.0F) / extent);
    const auto weights = singular_members(pencil);
    std::array<Hypothesis, 3> hypotheses;
    VG_UNROLL
    for (int k = 0; k < 3; ++k) {
      Matrix<Floats> m;
      VG_UNROLL
      for (int i = 0; i < 9; ++i) m[i] = mul_add(pencil[0][i], weights[k][0], pencil[1][i] * weights[k][1]);
      m = in_pixels(m, extent);
      hypotheses[k] = {{m, sample[0], extent}, both(is_spread, is_oriented(m, a, b))};
    }
    return hypotheses;
  }
};

/// Given a plane's homography H, the parallaxes of two matches meet in the epipole e, and F = [e]x H.
struct TwoOffPlane {
  using Geometry = Fundamental;
  static constexpr int size = 2;
  static constexpr int solutions = 1;

  static VG_INLINE std::array<Hypothesis, 1> solve(const Sample<2>& sample, const Model<float>& plane,
                                                   float /*threshold*/) {
    Model<Floats> model = converted<Floats>(plane);
    const Floats scale = Floats(1.0F) / model.extent;
    const Matrix<Floats> h = rescaled(model.matrix, scale, model.extent);
    const auto parallax = [&](const Match& match) VG_LAMBDA {
      const auto [x, y, u, v] = measured_from(model.origin, match);
      return cross(image_of(h, x * scale, y * scale), {u * scale, v * scale, 1.0F});
    };
    const Vector<Floats> epipole = cross(parallax(sample[0]), parallax(sample[1]));
    const Vector<Floats> p = cross(epipole, column_of(h, 0));
    const Vector<Floats> q = cross(epipole, column_of(h, 1));
    const Vector<Floats> r = cross(epipole, column_of(h, 2));
    model.matrix = in_pixels({p[0], q[0], r[0], p[1], q[1], r[1], p[2], q[2], r[2]}, model.extent);
    return {{{model, dot(epipole, epipole) > 0.0F}}};
  }
};

/// Calls `work` with a value of the solver's type.
template <class Work>
void with_solver(Solver solver, const Work& work) {
  if (solver == Solver::four_points) return work(FourPoints());
  if (solver == Solver::seven_points) return work(SevenPoints());
  work(TwoOffPlane());
}

}  // namespace vergence::two_view::VG_BACKEND
VG_END_BACKEND;

#endif
