// Fits each pixel's plane to the depths around it, which a window alone tilts poorly.
#if defined(VERGENCE_MVS_FIT_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_FIT_MATH_H_
#undef VERGENCE_MVS_FIT_MATH_H_
#else
#define VERGENCE_MVS_FIT_MATH_H_
#endif

#include "mvs/sources_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

VG_INLINE void compute(const mv::FitSurfaces& stage, int column, int row) {
  constexpr int radius = 2;
  const Pixels pixels(column, row, stage.in);
  const Plane<const std::uint32_t>& colours = stage.reference.colours;
  const Surface own = Surface::load(stage.in, pixels.offset);
  const Bits own_colour = Bits::load(colours.data + pixels.offset);
  const Bits first_sources = bits(~0U >> (32 - stage.sources));
  const Floats reach = inverse_depth_per_pixel(stage.reference, pixels, first_sources) * stage.fit.reach;
  const Floats per_reach = Floats(1.0F) / reach;
  // Least squares on the residuals from the pixel's own plane. A little damping holds a lone pixel still.
  Floats alike = 0.0F;
  Floats sum = 0.01F;
  Floats sum_x = 0.0F;
  Floats sum_y = 0.0F;
  Floats sum_xx = 2.0F;
  Floats sum_xy = 0.0F;
  Floats sum_yy = 2.0F;
  Floats sum_r = 0.0F;
  Floats sum_rx = 0.0F;
  Floats sum_ry = 0.0F;
  Floats mismatches = 0.0F;
  const mv::Lattice& taps = stage.fit.taps;
  for (int j = -radius; j <= radius; ++j) {
    VG_UNROLL
    for (int i = -radius; i <= radius; ++i) {
      const std::int64_t at = pixels.offset + taps.y(i, j) * colours.stride + taps.x(i, j);
      const auto x = static_cast<float>(taps.x(i, j));
      const auto y = static_cast<float>(taps.y(i, j));
      const Floats inverse_depth = Floats::load(stage.in.inverse_depth.data + at);
      const Floats residual = (inverse_depth - own.moved(x, y).inverse_depth) * per_reach;
      const Floats likeness = max(mul_add(colour_distance(Bits::load(colours.data + at), own_colour),
                                          -1 / stage.fit.colour_reach, 1.0F),
                                  0.1F);
      const Floats weight =
          where(inverse_depth > 0.0F, squared(max(Floats(1.0F) - squared(residual), 0.0F)) * likeness);
      const Floats weight_x = weight * x;
      const Floats weight_y = weight * y;
      alike = alike + where(inverse_depth > 0.0F, likeness);
      mismatches = mul_add(weight, Floats::load(stage.in.mismatch + at), mismatches);
      sum = sum + weight;
      sum_x = sum_x + weight_x;
      sum_y = sum_y + weight_y;
      sum_xx = mul_add(weight_x, x, sum_xx);
      sum_xy = mul_add(weight_x, y, sum_xy);
      sum_yy = mul_add(weight_y, y, sum_yy);
      sum_r = mul_add(weight, residual, sum_r);
      sum_rx = mul_add(weight_x, residual, sum_rx);
      sum_ry = mul_add(weight_y, residual, sum_ry);
    }
  }
  const Floats mean_x = sum_x / sum;
  const Floats mean_y = sum_y / sum;
  const Floats xx = sum_xx - sum_x * mean_x;
  const Floats xy = sum_xy - sum_x * mean_y;
  const Floats yy = sum_yy - sum_y * mean_y;
  const Floats rx = sum_rx - sum_r * mean_x;
  const Floats ry = sum_ry - sum_r * mean_y;
  const Floats determinant = xx * yy - xy * xy;
  const Floats along_x = (rx * yy - ry * xy) / determinant;
  const Floats along_y = (ry * xx - rx * xy) / determinant;
  const Floats lift = sum_r / sum - along_x * mean_x - along_y * mean_y;
  const Surface fitted{stage.fit.moves_depth ? mul_add(lift, reach, own.inverse_depth) : own.inverse_depth,
                       mul_add(along_x, reach, own.slope_x), mul_add(along_y, reach, own.slope_y)};
  select(fitted.is_allowed(stage.reference), fitted, own).store(stage.out, pixels);
  // A plane that its like neighbours do not share matched by chance.
  const Floats isolation =
      where(pixels.inside, squared(Floats(1.0F) - sum / alike) * stage.fit.isolation_weight);
  min(mismatches / sum + isolation, 2.0F).store(stage.out.mismatch + pixels.offset);
  (Floats::load(stage.in.doubt + pixels.offset) + isolation).store(stage.out.doubt + pixels.offset);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
