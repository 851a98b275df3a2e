// How well a window of the reference matches a source, through a plane.
#if defined(VERGENCE_MVS_WINDOW_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MVS_WINDOW_MATH_H_
#undef VERGENCE_MVS_WINDOW_MATH_H_
#else
#define VERGENCE_MVS_WINDOW_MATH_H_
#endif

#include "mvs/sources_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

/// Taps that look like the centre weigh more, so that a window keeps to its own side of an edge.
class Window {
 public:
  static constexpr int radius = 2;
  static constexpr int side = 2 * radius + 1;
  static constexpr int taps = side * side;

  VG_INLINE Window(const Plane<const std::uint32_t>& colours, const Pixels& pixels, int tap_step,
                   const mv::CostTuning& tuning)
      : step_(static_cast<float>(tap_step)), noise_(tuning.noise_variance) {
    const Bits centre = Bits::load(colours.data + pixels.offset);
    Floats contrast = 0.0F;
    VG_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      const std::int64_t offset = ((tap / side - radius) * colours.stride + tap % side - radius) * tap_step;
      const Bits colour = Bits::load(colours.data + pixels.offset + offset);
      weights_[tap] = colour_distance(colour, centre);
      contrast = contrast + weights_[tap];
      deviations_[tap] = to_float(colour >> 24);
    }
    const Floats fall =
        Floats(-1.0F) / mul_add(contrast, tuning.colour_reach_per_contrast / taps, tuning.colour_reach);
    Floats total = 0.0F;
    Floats sum = 0.0F;
    VG_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      weights_[tap] = squared(squared(max(mul_add(weights_[tap], fall, 1.0F), 0.3F)));
      total = total + weights_[tap];
      sum = mul_add(weights_[tap], deviations_[tap], sum);
    }
    const Floats share = Floats(1.0F) / total;
    const Floats mean = sum * share;
    spread_ = noise_;
    VG_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      const Floats deviation = deviations_[tap] - mean;
      weights_[tap] = weights_[tap] * share;
      deviations_[tap] = weights_[tap] * deviation;
      spread_ = mul_add(deviations_[tap], deviation, spread_);
    }
  }

  /// From 0 for a textured window to 1 for a constant one.
  VG_INLINE Floats blankness() const { return Floats(noise_) / spread_; }

  /// One minus the correlation, or 2 where the window leaves the source or `wanted` is not set.
  VG_INLINE Floats mismatch(const mv::SourceLink& source, const Surface& surface, const Projection& at,
                            Mask wanted) const {
    // Across a window, the plane's homography is as good as affine.
    const Floats scale = at.scale * step_;
    const auto derivative = [&](int of, Floats position, int along, Floats slope) VG_LAMBDA {
      const Floats of_depth = mul_add(slope, source.shift[2], source.infinite[6 + along]);
      return (mul_add(slope, source.shift[of], source.infinite[3 * of + along]) - position * of_depth) *
             scale;
    };
    const Floats u_across = derivative(0, at.u, 0, surface.slope_x);
    const Floats u_down = derivative(0, at.u, 1, surface.slope_y);
    const Floats v_across = derivative(1, at.v, 0, surface.slope_x);
    const Floats v_down = derivative(1, at.v, 1, surface.slope_y);
    const auto fits = [&](Floats position, Floats across, Floats down, int size) VG_LAMBDA {
      const float half = static_cast<float>(size - 1) / 2;
      return mul_add(magnitude(across) + magnitude(down), float{radius}, magnitude(position - half)) <
             half + (mv::margin - 2);
    };
    const Mask valid = both(both(both(wanted, at.in_frame), u_across * v_down > u_down * v_across),
                            both(fits(at.u, u_across, u_down, source.quads.width),
                                 fits(at.v, v_across, v_down, source.quads.height)));
    if (!any(valid)) return 2.0F;
    const auto fixed = [&](Floats value)
                           VG_LAMBDA { return truncated(where(valid, value * float{1 << position_bits})); };
    const Floats correlation =
        correlate(source.quads, {fixed(at.u + 0x1p-8F), fixed(u_across), fixed(u_down)},
                  {fixed(at.v), fixed(v_across), fixed(v_down)});
    return select(valid, Floats(1.0F) - correlation, 2.0F);
  }

 private:
  /// One coordinate of the taps in a source.
  struct Lattice {
    Ints centre;
    Ints across;
    Ints down;
  };

  VG_INLINE Floats correlate(const Plane<const std::uint32_t>& quads, const Lattice& us,
                             const Lattice& vs) const {
    const Ints stride = static_cast<int>(quads.stride);
    Ints row_u = us.centre - (us.across + us.down) * radius;
    Ints row_v = vs.centre - (vs.across + vs.down) * radius;
    Floats sum = 0.0F;
    Floats squares = 0.0F;
    Floats products = 0.0F;
    VG_UNROLL
    for (int row = 0; row < side; ++row) {
      Ints u = row_u;
      Ints v = row_v;
      VG_UNROLL
      for (int tap = row * side; tap < (row + 1) * side; ++tap) {
        const Bits quad = gather(quads.data, (v >> position_bits) * stride + (u >> position_bits));
        const Floats grey = interpolated(quad, u, v);
        const Floats weighted = weights_[tap] * grey;
        sum = sum + weighted;
        squares = mul_add(weighted, grey, squares);
        products = mul_add(deviations_[tap], grey, products);
        u = u + us.across;
        v = v + vs.across;
      }
      row_u = row_u + us.down;
      row_v = row_v + vs.down;
    }
    constexpr float level = 1 / interpolated_level;
    const Floats spread = mul_add(max(squares - sum * sum, 0.0F), level * level, noise_);
    return min(mul_add(products, level, noise_) / square_root(spread * spread_), 1.0F);
  }

  Floats weights_[taps];
  /// Weighted.
  Floats deviations_[taps];
  /// The variance, with the noise's.
  Floats spread_;
  float step_;
  float noise_;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
