// The planes that a pixel may borrow from the rows of the other parity.
#if defined(VERGENCE_MVS_NEIGHBOURS_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_NEIGHBOURS_MATH_H_
#undef VERGENCE_MVS_NEIGHBOURS_MATH_H_
#else
#define VERGENCE_MVS_NEIGHBOURS_MATH_H_
#endif

#include "mvs/surface_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// In each direction, the plane of a neighbour that has little doubt and the pixel's colour.
class Neighbours {
 public:
  static constexpr int directions = 8;

  VG_INLINE Neighbours(const mv::Search& stage, const Pixels& pixels) {
    const Plane<const std::uint32_t>& colours = stage.reference.colours;
    const Bits own_colour = Bits::load(colours.data + pixels.offset);
    Floats total = 0.0F;
    VG_UNROLL
    for (int direction = 0; direction < directions; ++direction) {
      constexpr float never = 1e6F;
      Surface best{0.0F, 0.0F, 0.0F};
      Floats least = never;
      Floats colour_gap = never;
      VG_UNROLL
      for (int place = 0; place < places; ++place) {
        const auto [dx, dy] = offset_of(direction, place);
        const std::int64_t at = pixels.offset + dy * colours.stride + dx;
        const Surface surface = Surface::load(stage.map, at);
        const Floats gap = colour_distance(Bits::load(colours.data + at), own_colour);
        const Floats doubt = mul_add(gap, stage.cost.doubt_per_colour, Floats::load(stage.map.doubt + at));
        const Mask better = both(doubt < least, surface.inverse_depth > 0.0F);
        best = select(better, surface.moved(static_cast<float>(-dx), static_cast<float>(-dy)), best);
        least = select(better, doubt, least);
        colour_gap = select(better, gap, colour_gap);
      }
      surfaces_[direction] = best;
      weights_[direction] = squared(max(mul_add(colour_gap, -1 / stage.cost.colour_reach, 1.0F), 0.1F));
      total = total + weights_[direction];
    }
    // A pixel that looks like none of its neighbours owes them little.
    share_ = Floats(1.0F) / (total + 1.0F);
  }

  /// A bit for each plane that lies more than `least_gap` from `own` and from those before it.
  VG_INLINE Bits novel(const mv::Reference& reference, const Surface& own, Floats least_gap,
                       float radius) const {
    Bits found = 0;
    VG_UNROLL
    for (int i = 0; i < directions; ++i) {
      Mask is_new = both(surfaces_[i].is_allowed(reference), surfaces_[i].gap_to(own, radius) > least_gap);
      if (!any(is_new)) continue;
      VG_UNROLL
      for (int j = 0; j < i; ++j) {
        is_new = both(is_new, either(surfaces_[i].gap_to(surfaces_[j], radius) > least_gap,
                                     opposite(is_set(found & bits(1U << j)))));
      }
      found = found | where(is_new, bits(1U << i));
    }
    return found;
  }

  VG_INLINE Surface surface_of(Bits bit) const {
    Surface chosen = surfaces_[0];
    VG_UNROLL
    for (int i = 1; i < directions; ++i) chosen = select(is_set(bit & bits(1U << i)), surfaces_[i], chosen);
    return chosen;
  }

  /// From 0 where `surface` continues its neighbours, towards 1 where it lies `reach` or more from them all.
  VG_INLINE Floats roughness(const Surface& surface, Floats reach) const {
    Floats sum = 0.0F;
    VG_UNROLL
    for (int i = 0; i < directions; ++i)
      sum = mul_add(min(surface.gap_to(surfaces_[i], 1), reach), weights_[i], sum);
    return sum * share_ / reach;
  }

 private:
  static constexpr int places = 3;

  struct Offset {
    int dx;
    int dy;
  };

  /// Four long arms along the axes and four short diagonal ones. Every dy is odd.
  static VG_INLINE Offset offset_of(int direction, int place) {
    const int sign = direction % 2 == 0 ? 1 : -1;
    const int far = place == 0 ? 3 : place == 1 ? 7 : 15;
    const int near = 2 * place + 1;
    switch (direction / 2) {
      case 0:
        return {sign * far, sign};
      case 1:
        return {0, sign * far};
      case 2:
        return {sign * near, sign * near};
      default:
        return {-sign * near, sign * near};
    }
  }

  Surface surfaces_[directions];
  Floats weights_[directions];
  Floats share_;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
