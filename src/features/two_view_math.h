// The homography and the fundamental matrix: their errors, derivatives and changes of coordinates.
#if defined(VERGENCE_FEATURES_TWO_VIEW_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_FEATURES_TWO_VIEW_MATH_H_
#undef VERGENCE_FEATURES_TWO_VIEW_MATH_H_
#else
#define VERGENCE_FEATURES_TWO_VIEW_MATH_H_
#endif

#include <array>
#include <cmath>

#include "core/float_lanes.h"
#include "features/verify_stages.h"

// For functions that are too long to be forced inline.
#ifdef __CUDACC__
#define VG_ROUTINE __device__ inline
#else
#define VG_ROUTINE inline
#endif

VG_BEGIN_BACKEND;
namespace vergence::two_view::VG_BACKEND {

using namespace vergence::VG_BACKEND;

template <class T>
using Vector = std::array<T, 3>;
/// Row by row.
template <class T>
using Matrix = std::array<T, 9>;
/// As in a MatchSet.
using Match = std::array<Floats, 4>;

template <class T>
VG_INLINE Vector<T> cross(const Vector<T>& a, const Vector<T>& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

template <class T, std::size_t Size>
VG_INLINE T dot(const std::array<T, Size>& a, const std::array<T, Size>& b) {
  T sum = a[0] * b[0];
  VG_UNROLL
  for (std::size_t i = 1; i < Size; ++i) sum = sum + a[i] * b[i];
  return sum;
}

template <class T>
VG_INLINE Vector<T> row_of(const Matrix<T>& m, int row) {
  return {m[3 * row], m[3 * row + 1], m[3 * row + 2]};
}

template <class T>
VG_INLINE Vector<T> column_of(const Matrix<T>& m, int column) {
  return {m[column], m[3 + column], m[6 + column]};
}

/// The derivatives of the determinant.
template <class T>
VG_INLINE Matrix<T> cofactors(const Matrix<T>& m) {
  const Vector<T> a = cross(row_of(m, 1), row_of(m, 2));
  const Vector<T> b = cross(row_of(m, 2), row_of(m, 0));
  const Vector<T> c = cross(row_of(m, 0), row_of(m, 1));
  return {a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2]};
}

template <class T>
VG_INLINE Matrix<T> times(Matrix<T> m, T factor) {
  VG_UNROLL
  for (int i = 0; i < 9; ++i) m[i] = m[i] * factor;
  return m;
}

/// With the first two rows multiplied by `left`, and the first two columns by `right`.
template <class T>
VG_INLINE Matrix<T> rescaled(const Matrix<T>& m, T left, T right) {
  const T both = left * right;
  return {m[0] * both, m[1] * both,  m[2] * left,  m[3] * both, m[4] * both,
          m[5] * left, m[6] * right, m[7] * right, m[8]};
}

/// m (x, y, 1)
VG_INLINE Vector<Floats> image_of(const Matrix<Floats>& m, Floats x, Floats y) {
  return {mul_add(m[0], x, mul_add(m[1], y, m[2])), mul_add(m[3], x, mul_add(m[4], y, m[5])),
          mul_add(m[6], x, mul_add(m[7], y, m[8]))};
}

VG_INLINE Floats squared_length(Floats x, Floats y) { return mul_add(x, x, y * y); }

/// `change` applied to every number.
template <class To, class From, class Change>
VG_INLINE Model<To> transformed(const Model<From>& model, const Change& change) {
  Model<To> result;
  VG_UNROLL
  for (int i = 0; i < 9; ++i) result.matrix[i] = change(model.matrix[i]);
  VG_UNROLL
  for (int i = 0; i < 4; ++i) result.origin[i] = change(model.origin[i]);
  result.extent = change(model.extent);
  return result;
}

template <class To, class From>
VG_INLINE Model<To> converted(const Model<From>& model) {
  return transformed<To>(model, [](From value) VG_LAMBDA { return static_cast<To>(value); });
}

VG_INLINE Match measured_from(const Match& origin, const Match& match) {
  return {match[0] - origin[0], match[1] - origin[1], match[2] - origin[2], match[3] - origin[3]};
}

VG_INLINE Match load_match(const MatchSet& set, int i) {
  const auto& [ax, ay, bx, by] = set.coordinates;
  return {Floats::load(ax + i), Floats::load(ay + i), Floats::load(bx + i), Floats::load(by + i)};
}

/// For first points that are measured from (x, y).
VG_INLINE Matrix<double> with_first_origin(Matrix<double> m, double x, double y) {
  for (int row = 0; row < 9; row += 3) m[row + 2] += m[row] * x + m[row + 1] * y;
  return m;
}

/// A match's part in the normal equations, which are Kronecker products for both models: `outer` with the
/// outer product of (x, y, 1), and `gradient` with (x, y, 1).
struct Linearised {
  Floats x;
  Floats y;
  std::array<Floats, 6> outer;  ///< The lower triangle, row by row.
  Vector<Floats> gradient;
};

struct Homography {
  static constexpr int fewest_matches = 4;
  static constexpr int error_dimensions = 2;
  static constexpr bool is_singular = false;

  /// It is infinite or NaN beyond the plane's horizon.
  static VG_INLINE Floats squared_error(const Matrix<Floats>& m, const Match& match) {
    const auto [x, y, z] = image_of(m, match[0], match[1]);
    return squared_length(x - match[2] * z, y - match[3] * z) / squared(where(z > 0.0F, z));
  }

  static VG_INLINE Linearised linearised(const Matrix<Floats>& m, const Match& match, Mask used,
                                         Floats weight) {
    const auto [x, y, z] = image_of(m, match[0], match[1]);
    const Floats inverse = where(used, Floats(1.0F) / z);
    const Floats u = x * inverse;
    const Floats v = y * inverse;
    const Floats pull = weight * inverse;
    const Floats pull_u = (u - match[2]) * pull;
    const Floats pull_v = (v - match[3]) * pull;
    const Floats scale = pull * inverse;
    const Floats zero = 0.0F;
    return {match[0],
            match[1],
            {scale, zero, scale, zero - scale * u, zero - scale * v, scale * squared_length(u, v)},
            {pull_u, pull_v, zero - mul_add(pull_u, u, pull_v * v)}};
  }

  /// For coordinates that are measured from `origin`.
  static VG_INLINE Matrix<double> moved(const Matrix<double>& matrix, const std::array<double, 4>& origin) {
    Matrix<double> m = with_first_origin(matrix, origin[0], origin[1]);
    for (int i = 0; i < 6; ++i) m[i] -= origin[2 + i / 3] * m[6 + i % 3];
    return m;
  }

  static VG_INLINE Matrix<double> normalised(const Matrix<double>& m) {
    const double length = std::sqrt(dot(m, m));
    const double divisor = std::abs(m[8]) > 1e-15 * length ? m[8] : length;
    Matrix<double> result;
    for (int i = 0; i < 9; ++i) result[i] = m[i] / divisor;
    return result;
  }

  /// The nearest valid model, at a scale that suits floats.
  static VG_INLINE Matrix<double> tidied(const Matrix<double>& m, double /*extent*/) { return normalised(m); }
};

struct Fundamental {
  static constexpr int fewest_matches = 7;
  static constexpr int error_dimensions = 1;
  static constexpr bool is_singular = true;

  /// b' F a, and its derivatives by the match's coordinates.
  struct Residual {
    Floats value;
    Match slopes;
    Floats squared_slope;
  };

  static VG_INLINE Residual residual_of(const Matrix<Floats>& m, const Match& match) {
    const auto [x, y, z] = image_of(m, match[0], match[1]);
    const Floats back_x = mul_add(m[0], match[2], mul_add(m[3], match[3], m[6]));
    const Floats back_y = mul_add(m[1], match[2], mul_add(m[4], match[3], m[7]));
    return {mul_add(x, match[2], mul_add(y, match[3], z)),
            {back_x, back_y, x, y},
            squared_length(x, y) + squared_length(back_x, back_y)};
  }

  /// Sampson's.
  static VG_INLINE Floats squared_error(const Matrix<Floats>& m, const Match& match) {
    const Residual residual = residual_of(m, match);
    return squared(residual.value) / residual.squared_slope;
  }

  /// The derivatives are taken at the nearest match that fits exactly, which accounts for the denominator.
  static VG_INLINE Linearised linearised(const Matrix<Floats>& m, const Match& match, Mask used,
                                         Floats weight) {
    const auto [value, slopes, squared_slope] = residual_of(m, match);
    const Floats inverse = where(used, Floats(1.0F) / squared_slope);
    const Floats step = value * inverse;
    const Floats u = match[2] - step * slopes[2];
    const Floats v = match[3] - step * slopes[3];
    const Floats scale = weight * inverse;
    const Floats pull = weight * step;
    return {match[0] - step * slopes[0],
            match[1] - step * slopes[1],
            {scale * u * u, scale * u * v, scale * v * v, scale * u, scale * v, scale},
            {pull * u, pull * v, pull}};
  }

  static VG_INLINE Matrix<double> moved(const Matrix<double>& matrix, const std::array<double, 4>& origin) {
    Matrix<double> m = with_first_origin(matrix, origin[0], origin[1]);
    for (int i = 0; i < 3; ++i) m[6 + i] += origin[2] * m[i] + origin[3] * m[3 + i];
    return m;
  }

  static VG_INLINE Matrix<double> normalised(const Matrix<double>& m) {
    return times(m, 1 / std::sqrt(dot(m, m)));
  }

  /// Newton's method takes the determinant to zero, in units that give all entries a like weight.
  static VG_ROUTINE Matrix<double> tidied(const Matrix<double>& matrix, double extent) {
    Matrix<double> m = normalised(rescaled(matrix, extent, extent));
    for (int step = 0; step < 8; ++step) {
      const Matrix<double> slopes = cofactors(m);
      const double determinant = dot(row_of(m, 0), row_of(slopes, 0));
      if (std::abs(determinant) < 1e-16) break;
      const double distance = determinant / dot(slopes, slopes);
      for (int i = 0; i < 9; ++i) m[i] -= distance * slopes[i];
    }
    return times(rescaled(m, 1 / extent, 1 / extent), extent);
  }
};

/// Measures matches against a model.
template <class Geometry>
struct Gauge {
  VG_INLINE Gauge(const Model<float>& measured, float threshold)
      : model(converted<Floats>(measured)), per_squared_pixel(1 / (threshold * threshold)) {}

  /// 1 for no error, falling with its square to 0 at the threshold. Beyond, it is negative or NaN.
  VG_INLINE Floats closeness(const Match& match) const {
    const Floats error = Geometry::squared_error(model.matrix, measured_from(model.origin, match));
    return Floats(1.0F) - error * per_squared_pixel;
  }

  VG_INLINE Mask accepts(const Match& match) const { return closeness(match) > 0.0F; }

  Model<Floats> model;
  Floats per_squared_pixel;
};

VG_INLINE Ints score_for(Floats closeness) {
  return truncated(where(closeness > 0.0F, closeness) * static_cast<float>(full_score));
}

}  // namespace vergence::two_view::VG_BACKEND
VG_END_BACKEND;

#endif
