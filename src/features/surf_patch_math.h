// A keypoint's angle and descriptor, from Haar wavelets around it.
#if defined(VERGENCE_FEATURES_SURF_PATCH_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_FEATURES_SURF_PATCH_MATH_H_
#undef VERGENCE_FEATURES_SURF_PATCH_MATH_H_
#else
#define VERGENCE_FEATURES_SURF_PATCH_MATH_H_
#endif

#include <cfloat>

#include "core/float_lanes.h"
#include "features/angles_math.h"
#include "features/surf_stages.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace sf = surf_stages;

/// Orientation's spokes, and a descriptor's columns.
inline constexpr int patch_lanes = sf::patch_side;
static_assert(Floats::size <= patch_lanes);

/// A `Team` works on a keypoint, and every sum has a fixed order. It offers:
/// - `for_each_vector(body(first))`, over `patch_lanes` lanes;
/// - `for_each(count, body(index))` and `synchronise()`.
///
/// Lengths are in units of the keypoint's scale, which is 1.2 for a filter of size 9.
template <class Team>
class Patch {
 public:
  static constexpr int rings = 5;
  using Row = float[patch_lanes];

  struct Scratch {
    union {
      struct {
        Row spoke_x;
        Row spoke_y;
        Row gradient_x[rings];
        Row gradient_y[rings];
        Row per_length[rings];
        Row sum_x;
        Row sum_y;
      } wheel;
      struct {
        /// By row of cells and bin. The odd stride spreads them over a GPU's banks.
        float columns[sf::cells_across * 8][patch_lanes + 1];
        float values[128];
        float totals[sf::cells_across * 8];
      } cells;
    };
  };

  /// Fills the keypoint's row of each output.
  template <int Length>
  static VG_INLINE void run(const sf::Describe& stage, const Team& team, Scratch& scratch, int row) {
    float* descriptor = stage.descriptors.row(row);
    const sf::GivenKeypoints& given = stage.keypoints;
    float angle = 0;
    if (row < given.rows.count()) {
      const Patch patch(stage, team, scratch, row);
      if (given.angle.data != nullptr) angle = *given.angle.row(row);
      if (stage.orientation != Orientation::upright) angle = patch.orient();
      if constexpr (Length > 0) patch.describe<Length / 16>(features::direction_at(angle), descriptor);
    } else {
      team.for_each(Length, [&](int index) VG_LAMBDA { descriptor[index] = 0; });
    }
    if (stage.angles != nullptr) team.for_each(1, [&](int) VG_LAMBDA { stage.angles[row] = angle; });
  }

 private:
  struct Gradient {
    Floats x;
    Floats y;
  };

  VG_INLINE Patch(const sf::Describe& stage, const Team& team, Scratch& scratch, int row)
      : stage_(stage),
        team_(team),
        scratch_(scratch),
        // The nearest corner of a pixel is then the whole part.
        x_(stage.keypoints.xy.row(row)[0] + 1),
        y_(stage.keypoints.xy.row(row)[1] + 1),
        scale_(std::min(*stage.keypoints.size.row(row), 1e6F) * (1.2F / 9)) {}

  /// Half a wavelet's side, in pixels.
  VG_INLINE int half_side(float length) const {
    return std::clamp(static_cast<int>(std::round(scale_ * length)), 1, sf::widest_filter / 2);
  }

  /// Right less left, and bottom less top, of a square. It is 0 unless the square lies in the image.
  VG_INLINE Gradient wavelets(Floats x, Floats y, int half) const {
    const Plane<const std::uint32_t>& sums = stage_.sums;
    const auto within = [half](Floats position, int entries) VG_LAMBDA {
      return both(opposite(position < static_cast<float>(half)),
                  position < static_cast<float>(entries - half));
    };
    const Mask fits = both(within(x, sums.width), within(y, sums.height));
    // The others read one entry eight times.
    const Ints across = truncated(where(fits, static_cast<float>(half)));
    const Ints down = across * static_cast<int>(sums.stride);
    const Ints middle = truncated(where(fits, y)) * static_cast<int>(sums.stride) + truncated(where(fits, x));
    const auto at = [&](Ints index) VG_LAMBDA { return gather(sums.data, index); };
    const Bits top_left = at(middle - down - across);
    const Bits top_right = at(middle - down + across);
    const Bits top = at(middle - down);
    const Bits left = at(middle - across);
    const Bits right = at(middle + across);
    const Bits bottom = at(middle + down);
    const Bits falling = at(middle + down + across) - top_left;
    const Bits rising = at(middle + down - across) - top_right;
    return {to_float(falling + rising - ((bottom - top) << 1)),
            to_float(falling - rising - ((right - left) << 1))};
  }

  /// Samples the gradients where the spokes of a wheel cross its rings.
  VG_INLINE void sample_wheel() const {
    constexpr float radius = 7;
    auto& wheel = scratch_.wheel;
    team_.for_each(patch_lanes, [&](int spoke) VG_LAMBDA {
      const auto [x, y] = features::direction_at(static_cast<float>(spoke) * (360.0F / patch_lanes));
      wheel.spoke_x[spoke] = x;
      wheel.spoke_y[spoke] = y;
    });
    const int half = half_side(2.5F);
    team_.for_each_vector([&](int first) VG_LAMBDA {
      const Floats spoke_x = Floats::load(wheel.spoke_x + first) * (scale_ * radius);
      const Floats spoke_y = Floats::load(wheel.spoke_y + first) * (scale_ * radius);
      VG_UNROLL_PARTS
      for (int ring = 0; ring < rings; ++ring) {
        const float out = (static_cast<float>(ring) + 0.5F) / rings;
        // A ring's length times a bell. The last factor keeps fourth powers in a float's range.
        const float weight = out * (1 - out * out) * (1 - out * out) * 0x1p-16F;
        const Gradient sums = wavelets(mul_add(spoke_x, out, x_), mul_add(spoke_y, out, y_), half);
        const Floats x = sums.x * weight;
        const Floats y = sums.y * weight;
        x.store(wheel.gradient_x[ring] + first);
        y.store(wheel.gradient_y[ring] + first);
        (Floats(1.0F) / square_root(mul_add(x, x, mul_add(y, y, 1e-30F))))
            .store(wheel.per_length[ring] + first);
      }
    });
    team_.synchronise();
  }

  /// Adds a gradient as far as it points along `towards`, which has length 1. This is the sliding window.
  static VG_INLINE void add_in_window(Gradient& sum, const Gradient& gradient, Floats per_length,
                                      const Gradient& towards) {
    const Floats share = max(mul_add(gradient.x, towards.x, gradient.y * towards.y), 0.0F) * per_length;
    sum = {mul_add(gradient.x, share, sum.x), mul_add(gradient.y, share, sum.y)};
  }

  /// Has each lane find a sum, and leaves them all in the wheel.
  template <class Sum>
  VG_INLINE void share_sums(const Sum& sum_of) const {
    team_.synchronise();
    team_.for_each_vector([&](int first) VG_LAMBDA {
      const Gradient sum = sum_of(first);
      sum.x.store(scratch_.wheel.sum_x + first);
      sum.y.store(scratch_.wheel.sum_y + first);
    });
    team_.synchronise();
  }

  /// The longest sum of a window along a spoke.
  VG_INLINE features::Direction strongest_window() const {
    const auto& wheel = scratch_.wheel;
    share_sums([&](int first) VG_LAMBDA {
      const Gradient towards{Floats::load(wheel.spoke_x + first), Floats::load(wheel.spoke_y + first)};
      Gradient sum{0.0F, 0.0F};
      for (int ring = 0; ring < rings; ++ring) {
        VG_UNROLL
        for (int spoke = 0; spoke < patch_lanes; ++spoke) {
          add_in_window(sum, {wheel.gradient_x[ring][spoke], wheel.gradient_y[ring][spoke]},
                        wheel.per_length[ring][spoke], towards);
        }
      }
      return sum;
    });
    features::Direction best{};
    float longest = 0;
    for (int spoke = 0; spoke < patch_lanes; ++spoke) {
      const features::Direction sum{wheel.sum_x[spoke], wheel.sum_y[spoke]};
      if (const float square = sum.x * sum.x + sum.y * sum.y; square > longest) {
        best = sum;
        longest = square;
      }
    }
    return best;
  }

  /// Over the wheel, by `add(sum, gradient, per_length)`.
  template <class Add>
  VG_INLINE features::Direction sum_of_wheel(const Add& add) const {
    const auto& wheel = scratch_.wheel;
    share_sums([&](int first) VG_LAMBDA {
      Gradient sum{0.0F, 0.0F};
      for (int ring = 0; ring < rings; ++ring) {
        add(sum, {Floats::load(wheel.gradient_x[ring] + first), Floats::load(wheel.gradient_y[ring] + first)},
            Floats::load(wheel.per_length[ring] + first));
      }
      return sum;
    });
    features::Direction total{};
    for (int spoke = 0; spoke < patch_lanes; ++spoke)
      total = {total.x + wheel.sum_x[spoke], total.y + wheel.sum_y[spoke]};
    return total;
  }

  VG_INLINE float orient() const {
    sample_wheel();
    features::Direction found{};
    if (stage_.orientation == Orientation::fast) {
      found = sum_of_wheel([](Gradient& sum, const Gradient& gradient, Floats /*per_length*/)
                               VG_LAMBDA { sum = {sum.x + gradient.x, sum.y + gradient.y}; });
    } else {
      found = strongest_window();
      // The window follows its own sum, which frees it from the spokes.
      for (int step = 0; step < 2; ++step) {
        const float length = std::sqrt(found.x * found.x + found.y * found.y + 1e-30F);
        const Gradient towards{found.x / length, found.y / length};
        found = sum_of_wheel([&](Gradient& sum, const Gradient& gradient, Floats per_length)
                                 VG_LAMBDA { add_in_window(sum, gradient, per_length, towards); });
      }
    }
    team_.synchronise();
    return features::degrees_of(found);
  }

  /// Splits a gradient among four directions, or eight with the diagonals.
  template <int Bins>
  static VG_INLINE void split(Floats along, Floats across, Floats (&parts)[Bins]) {
    const Floats sides[]{along, across, Floats(0.0F) - along, Floats(0.0F) - across};
    VG_UNROLL
    for (int side = 0; side < 4; ++side) {
      if constexpr (Bins == 4) {
        parts[side] = max(sides[side], 0.0F);
      } else {
        const Floats next = sides[(side + 1) % 4];
        parts[2 * side] = max(sides[side] - magnitude(next), 0.0F);
        parts[2 * side + 1] = max(min(sides[side], next), 0.0F) * std::numbers::sqrt2_v<float>;
      }
    }
  }

  /// Sums each column of samples into the rows of cells.
  template <int Bins>
  VG_INLINE void sum_columns(const features::Direction& axis) const {
    constexpr float middle = (sf::patch_side - 1) / 2.0F;
    const float spacing = 1.1F * scale_;
    const int half = half_side(1.35F);
    team_.for_each_vector([&](int first) VG_LAMBDA {
      const Floats along = (to_float(Ints::indices() + first) - middle) * spacing;
      const Floats x = mul_add(along, axis.x, x_);
      const Floats y = mul_add(along, axis.y, y_);
      Floats sums[sf::cells_across * Bins];
      VG_UNROLL
      for (Floats& sum : sums) sum = 0.0F;
      VG_UNROLL_PARTS
      for (int row = 0; row < sf::patch_side; ++row) {
        const float across = (static_cast<float>(row) - middle) * spacing;
        const Gradient gradient = wavelets(x - across * axis.y, y + across * axis.x, half);
        Floats parts[Bins];
        split(mul_add(gradient.x, axis.x, gradient.y * axis.y),
              mul_add(gradient.y, axis.x, gradient.x * -axis.y), parts);
        VG_UNROLL
        for (int i = 0; i < sf::cells_across * Bins; ++i)
          sums[i] = mul_add(parts[i % Bins], stage_.weights[i / Bins][row], sums[i]);
      }
      VG_UNROLL
      for (int i = 0; i < sf::cells_across * Bins; ++i) sums[i].store(scratch_.cells.columns[i] + first);
    });
    team_.synchronise();
  }

  /// Each value is the root of its share of the total, which tempers strong edges and gives length 1.
  template <int Bins>
  VG_INLINE void describe(const features::Direction& axis, float* descriptor) const {
    constexpr int lines = sf::cells_across * Bins;
    sum_columns<Bins>(axis);
    auto& cells = scratch_.cells;
    team_.for_each(lines, [&](int line) VG_LAMBDA {
      float sums[sf::cells_across]{};
      VG_UNROLL
      for (int column = 0; column < patch_lanes; ++column) {
        VG_UNROLL
        for (int cell = 0; cell < sf::cells_across; ++cell)
          sums[cell] += cells.columns[line][column] * stage_.weights[cell][column];
      }
      VG_UNROLL
      for (int cell = 0; cell < sf::cells_across; ++cell)
        cells.values[(line / Bins * sf::cells_across + cell) * Bins + line % Bins] = sums[cell];
      cells.totals[line] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    });
    team_.synchronise();
    float total = FLT_MIN;
    for (int line = 0; line < lines; ++line) total += cells.totals[line];
    team_.for_each_vector([&](int first) VG_LAMBDA {
      for (int index = first; index < sf::cells_across * lines; index += patch_lanes)
        square_root(Floats::load(cells.values + index) / total).store(descriptor + index);
    });
  }

  const sf::Describe& stage_;
  const Team& team_;
  Scratch& scratch_;
  float x_;
  float y_;
  float scale_;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
