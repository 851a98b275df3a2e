// The small plane that each pixel holds, and random ones.
#if defined(VERGENCE_MVS_SURFACE_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_SURFACE_MATH_H_
#undef VERGENCE_MVS_SURFACE_MATH_H_
#else
#define VERGENCE_MVS_SURFACE_MATH_H_
#endif

#include "mvs/lane_ops.h"
#include "mvs/stages.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace mv = multiview;

/// A run of pixels in a row.
struct Pixels {
  VG_INLINE Pixels(int first_column, int row_index, const mv::SurfaceMap& map)
      : column(first_column),
        row(row_index),
        offset(row * map.inverse_depth.stride + column),
        x(to_float(Ints::indices() + column)),
        y(static_cast<float>(row)),
        inside(x < static_cast<float>(map.inverse_depth.width)) {}

  int column;
  int row;
  /// Into any plane of the level.
  std::int64_t offset;
  Floats x;
  Floats y;
  Mask inside;
};

struct Surface {
  static VG_INLINE Surface load(const mv::SurfaceMap& map, std::int64_t offset) {
    return {Floats::load(map.inverse_depth.data + offset), Floats::load(map.slope_x + offset),
            Floats::load(map.slope_y + offset)};
  }

  static VG_INLINE Surface gathered(const mv::SurfaceMap& map, Ints index) {
    return {gather(map.inverse_depth.data, index), gather(map.slope_x, index), gather(map.slope_y, index)};
  }

  VG_INLINE void store(const mv::SurfaceMap& map, const Pixels& pixels) const {
    where(pixels.inside, inverse_depth).store(map.inverse_depth.data + pixels.offset);
    where(pixels.inside, slope_x).store(map.slope_x + pixels.offset);
    where(pixels.inside, slope_y).store(map.slope_y + pixels.offset);
  }

  /// The same plane, as the pixel `dx` and `dy` away holds it.
  VG_INLINE Surface moved(Floats dx, Floats dy) const {
    return {mul_add(slope_x, dx, mul_add(slope_y, dy, inverse_depth)), slope_x, slope_y};
  }

  /// The most that two planes differ in inverse depth, within `radius` pixels.
  VG_INLINE Floats gap_to(const Surface& other, float radius) const {
    return mul_add(magnitude(slope_x - other.slope_x) + magnitude(slope_y - other.slope_y), radius,
                   magnitude(inverse_depth - other.inverse_depth));
  }

  /// Within the depth range, and not seen edge on.
  VG_INLINE Mask is_allowed(const mv::Reference& reference) const {
    constexpr float steepest_tangent = 10;
    const Floats steepness = squared(slope_x * reference.pinhole.fx / inverse_depth) +
                             squared(slope_y * reference.pinhole.fy / inverse_depth);
    return both(
        both(inverse_depth > reference.least_inverse_depth, inverse_depth < reference.greatest_inverse_depth),
        steepness < steepest_tangent * steepest_tangent);
  }

  Floats inverse_depth;
  Floats slope_x;
  Floats slope_y;
};

VG_INLINE Surface select(Mask mask, const Surface& yes, const Surface& no) {
  return {select(mask, yes.inverse_depth, no.inverse_depth), select(mask, yes.slope_x, no.slope_x),
          select(mask, yes.slope_y, no.slope_y)};
}

/// Counter-based: a draw depends only on the key, the pixel and the draw's number.
class Draws {
 public:
  VG_INLINE Draws(std::uint32_t key, const Pixels& pixels)
      : pixel_(mixed((same_as<std::uint32_t>(Ints::indices() + pixels.column) + bits(pixels.row << 16)) ^
                     bits(key))) {}

  /// From -1 to below 1.
  VG_INLINE Floats draw(int number) const {
    const Bits random = mixed(pixel_ + bits(static_cast<std::uint32_t>(number) * 0x9e3779b9U));
    return mul_add(to_float(random >> 8), 0x1p-23F, -1.0F);
  }

 private:
  static VG_INLINE Bits mixed(Bits value) {
    value = (value ^ (value >> 16)) * bits(0x85ebca6bU);
    value = (value ^ (value >> 13)) * bits(0xc2b2ae35U);
    return value ^ (value >> 16);
  }

  Bits pixel_;
};

/// `surface`, with the tangents of its tilt changed by up to `tilt`. It uses draws `number` and the next.
VG_INLINE Surface tilted(const Surface& surface, const mv::Pinhole& pinhole, float tilt, const Draws& draws,
                         int number) {
  const Floats scale = surface.inverse_depth * (tilt / pinhole.fx);
  return {surface.inverse_depth, mul_add(draws.draw(number), scale, surface.slope_x),
          mul_add(draws.draw(number + 1), scale, surface.slope_y)};
}

/// Anywhere in the depth range. It uses three draws from `number` on.
VG_INLINE Surface guessed(const mv::Reference& reference, const Draws& draws, int number) {
  const float half_range = (reference.greatest_inverse_depth - reference.least_inverse_depth) / 2;
  const Floats inverse_depth =
      mul_add(draws.draw(number), half_range, reference.least_inverse_depth + half_range);
  return tilted({inverse_depth, 0.0F, 0.0F}, reference.pinhole, 0.7F, draws, number + 1);
}

VG_INLINE void compute(const mv::GuessSurfaces& stage, int column, int row) {
  const Pixels pixels(column, row, stage.map);
  guessed(stage.reference, Draws(stage.random_key, pixels), 0).store(stage.map, pixels);
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
