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

/// Taps that look like the centre weigh more, so that a window keeps to its own side of an edge. They are
/// adjacent pixels, which follow fine shapes best, unless those are too faint: then they spread to `lattice`.
class Window {
 public:
  static constexpr int radius = 2;
  static constexpr int side = 2 * radius + 1;
  static constexpr int taps = side * side;

  VG_INLINE Window(const Plane<const std::uint32_t>& colours, const Pixels& pixels,
                   const mv::Lattice& lattice, const mv::CostTuning& tuning)
      : noise_(tuning.noise_variance) {
    const std::uint32_t* middle = colours.data + pixels.offset;
    const Bits centre = Bits::load(middle);
    const Floats nearby =
        lattice.step > 1 ? adjacent_contrast(middle, colours.stride) : tuning.faint_contrast;
    const Mask is_wide = nearby < tuning.faint_contrast;
    step_ = select(is_wide, Floats(static_cast<float>(lattice.step)), 1.0F);
    skew_ = where(is_wide, static_cast<float>(lattice.skew));
    Floats contrast = 0.0F;
    VG_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      const std::int64_t offset =
          lattice.y(column_of(tap), row_of(tap)) * colours.stride + lattice.x(column_of(tap), row_of(tap));
      const std::int64_t adjacent = row_of(tap) * colours.stride + column_of(tap);
      const Bits colour = select(is_wide, Bits::load(middle + offset), Bits::load(middle + adjacent));
      weights_[tap] = colour_distance(colour, centre);
      contrast = contrast + weights_[tap];
      deviations_[tap] = to_float(colour >> 24);
    }
    leave_out_margin(colours, pixels, lattice);
    const Floats fall =
        Floats(-1.0F) / mul_add(contrast, tuning.colour_reach_per_contrast / taps, tuning.colour_reach);
    Floats total = 0.0F;
    Floats sum = 0.0F;
    VG_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      weights_[tap] = squared(squared(max(mul_add(weights_[tap], fall, 1.0F), 0.0F)));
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

  VG_INLINE Floats variance() const { return spread_ - noise_; }

  /// One minus the correlation, or 2 where the window leaves the source or `wanted` is not set.
  VG_INLINE Floats mismatch(const mv::SourceLink& source, const Surface& surface, const Projection& at,
                            Mask wanted) const {
    // Across a window, the plane's homography is as good as affine.
    const auto derivative = [&](int of, Floats position, Floats dx, Floats dy) VG_LAMBDA {
      const Floats slope = mul_add(surface.slope_x, dx, surface.slope_y * dy);
      const auto homogeneous = [&](int i) VG_LAMBDA {
        return mul_add(slope, source.shift[i],
                       mul_add(dx, source.infinite[3 * i], dy * source.infinite[3 * i + 1]));
      };
      return (homogeneous(of) - position * homogeneous(2)) * at.scale;
    };
    const Floats back = Floats(0.0F) - skew_;
    const Floats u_across = derivative(0, at.u, step_, skew_);
    const Floats u_down = derivative(0, at.u, back, step_);
    const Floats v_across = derivative(1, at.v, step_, skew_);
    const Floats v_down = derivative(1, at.v, back, step_);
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
  static VG_INLINE int column_of(int tap) { return tap % side - radius; }
  static VG_INLINE int row_of(int tap) { return tap / side - radius; }

  /// The mean colour distance of every other adjacent pixel. It is capped, since an edge is not texture.
  static VG_INLINE Floats adjacent_contrast(const std::uint32_t* middle, std::int64_t stride) {
    constexpr float cap = 20;
    constexpr int others = taps / 2;
    const Bits centre = Bits::load(middle);
    Floats sum = 0.0F;
    VG_UNROLL
    for (int tap = 0; tap < taps; tap += 2) {
      const Bits colour = Bits::load(middle + row_of(tap) * stride + column_of(tap));
      sum = sum + min(colour_distance(colour, centre), cap);
    }
    return sum * (1.0F / others);
  }

  /// Gives the taps outside the image a colour distance that has no weight.
  VG_INLINE void leave_out_margin(const Plane<const std::uint32_t>& colours, const Pixels& pixels,
                                  const mv::Lattice& lattice) {
    const int reach = radius * (lattice.step + lattice.skew);
    if (pixels.column >= reach && pixels.column + Floats::size + reach <= colours.width &&
        pixels.row >= reach && pixels.row + reach < colours.height) {
      return;
    }
    VG_UNROLL
    for (int tap = 0; tap < taps; ++tap) {
      const auto column = static_cast<float>(column_of(tap));
      const auto row = static_cast<float>(row_of(tap));
      const Floats x = mul_add(step_, column, mul_add(skew_, -row, pixels.x));
      const Floats y = mul_add(skew_, column, mul_add(step_, row, pixels.y));
      const Mask inside = both(both(x > -1.0F, x < static_cast<float>(colours.width)),
                               both(y > -1.0F, y < static_cast<float>(colours.height)));
      weights_[tap] = select(inside, weights_[tap], 1e6F);
    }
  }

  /// One coordinate of the taps in a source.
  struct Walk {
    Ints centre;
    Ints across;
    Ints down;
  };

  VG_INLINE Floats correlate(const Plane<const std::uint32_t>& quads, const Walk& us, const Walk& vs) const {
    const Ints stride = static_cast<int>(quads.stride);
    Ints row_u = us.centre - (us.across + us.down) * radius;
    Ints row_v = vs.centre - (vs.across + vs.down) * radius;
    Floats sum = 0.0F;
    Floats squares = 0.0F;
    Floats products = 0.0F;
    VG_UNROLL_PARTS
    for (int row = 0; row < side; ++row) {
      Ints u = row_u;
      Ints v = row_v;
      VG_UNROLL
      for (int column = 0; column < side; ++column) {
        const int tap = row * side + column;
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
  Floats step_;
  Floats skew_;
  float noise_;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
