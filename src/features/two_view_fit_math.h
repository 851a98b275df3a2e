// Fits a model to many matches, and judges its support.
//
// The work is done by a `Team`: a block on the GPU and one thread on the CPU. All its members make each call.
//   sum<N>(count, add)     N sums, to which `add(i, sums)` adds the lanes from `i` on, padding included
//   once(compute)          what `compute()` gives one member
//   each(count, visit)     `visit(i)` for each single `i`
//   keep(count, test, put) `put(i, place)` for each lane of `test(i)` that is set, and gives their number
//   leads()                true for one member
#if defined(VERGENCE_FEATURES_TWO_VIEW_FIT_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_FEATURES_TWO_VIEW_FIT_MATH_H_
#undef VERGENCE_FEATURES_TWO_VIEW_FIT_MATH_H_
#else
#define VERGENCE_FEATURES_TWO_VIEW_FIT_MATH_H_
#endif

#include <algorithm>
#include <array>
#include <cmath>

#include "features/two_view_math.h"

VG_BEGIN_BACKEND;
namespace vergence::two_view::VG_BACKEND {

/// Of at most `most_searched` matches, so that floats hold the sums exactly.
template <class Geometry, class Team>
VG_ROUTINE Support support_of(const Team& team, const Model<float>& model, const MatchSet& set,
                              float threshold) {
  const Gauge<Geometry> gauge(model, threshold);
  const auto [score, inliers] = team.template sum<2>(*set.count, [&](int i, auto& sums) VG_LAMBDA {
    const Floats closeness = gauge.closeness(load_match(set, i));
    sums[0] = sums[0] + to_float(score_for(closeness));
    sums[1] = sums[1] + where(closeness > 0.0F, 1.0F);
  });
  return {static_cast<int>(score), static_cast<int>(inliers)};
}

/// The same model, measured from the middle of its inliers, where the normal equations are well conditioned.
template <class Geometry, class Team>
VG_ROUTINE Model<float> centred(const Team& team, const Model<float>& model, const MatchSet& set,
                                float threshold) {
  const Gauge<Geometry> gauge(model, threshold);
  const auto totals = team.template sum<6>(*set.count, [&](int i, auto& sums) VG_LAMBDA {
    const Match match = load_match(set, i);
    const Mask is_inlier = gauge.accepts(match);
    VG_UNROLL
    for (int axis = 0; axis < 4; ++axis) {
      const Floats offset = where(is_inlier, match[axis] - gauge.model.origin[axis]);
      sums[axis] = sums[axis] + offset;
      sums[4] = mul_add(offset, offset, sums[4]);
    }
    sums[5] = sums[5] + where(is_inlier, 1.0F);
  });
  return team.once([&]() VG_LAMBDA {
    Model<double> result = converted<double>(model);
    std::array<double, 4> shift;
    for (int axis = 0; axis < 4; ++axis) {
      result.origin[axis] = model.origin[axis] + totals[axis] / totals[5];
      shift[axis] = result.origin[axis] - model.origin[axis];
    }
    result.extent = std::sqrt(totals[4] / (4 * totals[5]));
    result.matrix = Geometry::tidied(Geometry::moved(result.matrix, shift), result.extent);
    return converted<float>(result);
  });
}

VG_INLINE constexpr int triangle_index(int i, int j) {
  return i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
}

/// Where the sums of the normal equations lie, after the 6 x 6 different entries of their matrix.
inline constexpr int gradient_sums = 36;
inline constexpr int weight_sum = 45;
inline constexpr int error_sum = 46;
using NormalSums = std::array<float, 47>;

/// The normal equations for a change of a matrix's nine entries, factored as L D L'.
class NormalEquations {
 public:
  VG_INLINE NormalEquations(const NormalSums& sums, const Matrix<double>& matrix) {
    const auto entry = [&](int i, int j) VG_LAMBDA -> double {
      return sums[6 * triangle_index(i / 3, j / 3) + triangle_index(i % 3, j % 3)];
    };
    // The errors ignore the matrix's scale, so a penalty holds that.
    Matrix<double> growth;
    VG_UNROLL
    for (int i = 0; i < 9; ++i) growth[i] = entry(i, i) * matrix[i];
    const double penalty = 1 / dot(growth, matrix);
    // It outweighs the rounding of the sums where the matches leave the model free, as on a plane.
    constexpr double damping = 1e-6;
    VG_UNROLL
    for (int i = 0; i < 9; ++i) {
      Matrix<double> row;
      VG_UNROLL
      for (int j = 0; j <= i; ++j) {
        row[j] = entry(i, j) * (i == j ? 1 + damping : 1) + penalty * growth[i] * growth[j];
        VG_UNROLL
        for (int k = 0; k < j; ++k) row[j] -= row[k] * factors_[triangle_index(j, k)];
        factors_[triangle_index(i, j)] = i == j ? 1 / row[j] : row[j] * factors_[triangle_index(j, j)];
      }
    }
  }

  VG_INLINE Matrix<double> solve(Matrix<double> x) const {
    VG_UNROLL
    for (int i = 0; i < 9; ++i) {
      VG_UNROLL
      for (int j = 0; j < i; ++j) x[i] -= factors_[triangle_index(i, j)] * x[j];
    }
    VG_UNROLL
    for (int i = 8; i >= 0; --i) {
      x[i] *= factors_[triangle_index(i, i)];
      VG_UNROLL
      for (int j = i + 1; j < 9; ++j) x[i] -= factors_[triangle_index(j, i)] * x[j];
    }
    return x;
  }

 private:
  std::array<double, 45> factors_;  ///< L, with the inverse of D on its diagonal.
};

struct Step {
  Model<float> model;
  float mean_squared_error;  ///< Weighted, and before the step.
  float gain;                ///< By how much the sum of those errors should fall.
};

template <class Geometry>
VG_ROUTINE Step gauss_newton_step(const Model<float>& model, const NormalSums& sums) {
  Model<double> next = converted<double>(model);
  const NormalEquations equations(sums, next.matrix);
  Matrix<double> gradient;
  for (int i = 0; i < 9; ++i) gradient[i] = sums[gradient_sums + i];
  Matrix<double> descent = equations.solve(gradient);
  if constexpr (Geometry::is_singular) {
    // A Lagrange multiplier keeps the determinant, to first order.
    const Matrix<double> slopes = cofactors(next.matrix);
    const Matrix<double> detour = equations.solve(slopes);
    const double multiplier = dot(slopes, descent) / dot(slopes, detour);
    for (int i = 0; i < 9; ++i) descent[i] -= multiplier * detour[i];
  }
  const double gain = dot(descent, gradient);
  const float mean_squared_error = sums[error_sum] / sums[weight_sum];
  const bool is_solved = gain > 0;  // Not if it is NaN.
  if (!is_solved) return {model, mean_squared_error, 0};
  for (int i = 0; i < 9; ++i) next.matrix[i] -= descent[i];
  next.matrix = Geometry::tidied(next.matrix, next.extent);
  return {converted<float>(next), mean_squared_error, static_cast<float>(gain)};
}

/// One step of least squares, with Tukey's weights, which fall to 0 at an error of `cutoff`.
template <class Geometry, class Team>
VG_ROUTINE Step reweighted_step(const Team& team, const Model<float>& model, const MatchSet& set,
                                float cutoff) {
  const Gauge<Geometry> gauge(model, cutoff);
  const NormalSums totals =
      team.template sum<std::tuple_size_v<NormalSums>>(*set.count, [&](int i, auto& sums) VG_LAMBDA {
        Match match = measured_from(gauge.model.origin, load_match(set, i));
        const Floats error = Geometry::squared_error(gauge.model.matrix, match);
        const Floats closeness = Floats(1.0F) - error * gauge.per_squared_pixel;
        const Mask used = closeness > 0.0F;
        const Floats weight = where(used, squared(closeness));
        VG_UNROLL
        for (int axis = 0; axis < 4; ++axis) match[axis] = where(used, match[axis]);
        const auto [x, y, outer, gradient] = Geometry::linearised(gauge.model.matrix, match, used, weight);
        const std::array<Floats, 6> inner{x * x, x * y, y * y, x, y, 1.0F};
        VG_UNROLL
        for (int k = 0; k < 36; ++k) sums[k] = mul_add(outer[k / 6], inner[k % 6], sums[k]);
        VG_UNROLL
        for (int k = 0; k < 9; ++k)
          sums[gradient_sums + k] = mul_add(gradient[k / 3], inner[3 + k % 3], sums[gradient_sums + k]);
        sums[weight_sum] = sums[weight_sum] + weight;
        sums[error_sum] = mul_add(weight, where(used, error), sums[error_sum]);
      });
  return team.once([&]() VG_LAMBDA { return gauss_newton_step<Geometry>(model, totals); });
}

/// Local optimisation: a wide cutoff reaches the inliers that a rough model misses, and then narrows.
template <class Geometry, class Team>
VG_ROUTINE Fit optimised(const Team& team, const Model<float>& start, const MatchSet& set, float threshold) {
  Fit best{start, support_of<Geometry>(team, start, set, threshold), {}};
  for (int attempt = 0; attempt < 10; ++attempt) {
    Step step{centred<Geometry>(team, best.model, set, threshold), 0, 0};
    for (float cutoff = 4; cutoff > 1; cutoff *= 0.7F)
      step = reweighted_step<Geometry>(team, step.model, set, cutoff * threshold);
    const Support support = support_of<Geometry>(team, step.model, set, threshold);
    const int gain = support.score - best.overall.score;
    if (gain > 0) best = {step.model, support, {}};
    const bool has_settled = step.gain < 4 * step.mean_squared_error && 4 * support.inliers > *set.count;
    if (has_settled || gain <= support.score / 32) break;
  }
  return best;
}

/// The last fit. Its cutoff follows the noise, which the threshold only bounds.
template <class Geometry, class Team>
VG_ROUTINE Model<float> polished(const Team& team, Model<float> model, const MatchSet& set, float threshold) {
  // Over the root of the weighted mean squared error. It is 95% efficient for Gaussian noise.
  constexpr float cutoff_ratio = Geometry::error_dimensions == 1 ? 5.2F : 4.0F;
  float cutoff = 1.5F * threshold;
  for (int i = 0; i < 12; ++i) {
    const Step step = reweighted_step<Geometry>(team, model, set, cutoff);
    model = step.model;
    const float next =
        std::clamp(cutoff_ratio * std::sqrt(step.mean_squared_error), threshold * 0.75F, 3 * threshold);
    const bool is_moving = step.gain > step.mean_squared_error / 16 || std::abs(next - cutoff) > cutoff / 16;
    if (!is_moving) break;
    cutoff = next;
  }
  return model;
}

/// How likely a false match is to fit. It is measured on the set's own points, paired wrongly, so that it
/// allows for their clusters. Hits are rare, so those at a wider threshold are counted too.
template <class Geometry, class Team>
VG_ROUTINE double chance_of_fitting(const Team& team, const Model<float>& model, const MatchSet& set,
                                    float threshold) {
  constexpr float widening = 8;
  const int count = *set.count;
  const int shifts = std::min(count - 1, divide_up(2048, count));
  const Gauge<Geometry> gauge(model, threshold);
  const auto [hits, wide_hits] = team.template sum<2>(count, [&](int i, auto& sums) VG_LAMBDA {
    Match match = load_match(set, i);
    Ints other = min(Ints::indices() + i, count - 1);
    for (int shift = 0; shift < shifts; ++shift) {
      other = select(other < count - 1, other + 1, 0);
      match[2] = gather(set.coordinates[2], other);
      match[3] = gather(set.coordinates[3], other);
      const Floats closeness = gauge.closeness(match);
      sums[0] = sums[0] + where(closeness > 0.0F, 1.0F);
      sums[1] = sums[1] + where(closeness > 1 - widening * widening, 1.0F);
    }
  });
  const double wider_by = Geometry::error_dimensions == 1 ? widening : widening * widening;
  return std::max(hits - 1.0, (wide_hits + 1) / wider_by) / (count * shifts);
}

/// Whether false matches would rarely give any model as many inliers. The expected number of such models is
/// at most the ways to choose a sample, times those to choose the other inliers, times the chance that these
/// fit.
VG_ROUTINE bool beats_chance(int count, int inliers, int sample_size, double chance) {
  double false_alarms = 1;
  for (int i = 0; i < sample_size; ++i) false_alarms *= (count - i) / (i + 1.0);
  for (int i = sample_size; i < inliers; ++i) {
    false_alarms *= chance * (count - i) / (i - sample_size + 1);
    if (false_alarms < 0.01) return true;  // The factors only fall.
  }
  return false;
}

}  // namespace vergence::two_view::VG_BACKEND
VG_END_BACKEND;

#endif
