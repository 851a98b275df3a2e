// Finds the maxima of the Hessian's determinant in one tile of an octave.
#if defined(VERGENCE_FEATURES_SURF_TILE_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_FEATURES_SURF_TILE_MATH_H_
#undef VERGENCE_FEATURES_SURF_TILE_MATH_H_
#else
#define VERGENCE_FEATURES_SURF_TILE_MATH_H_
#endif

#include <algorithm>
#include <type_traits>

#include "core/float_lanes.h"
#include "features/surf_candidate_math.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace sf = surf_stages;

/// The box filters' sums, which wrap to signed numbers. `corner(x, y)` gives the table's entry that far from
/// a sample's top left corner.
template <class Corner>
VG_INLINE auto box_hessian(const Corner& corner, int lobe) {
  const auto second_derivative = [lobe](const auto& entry) VG_LAMBDA {
    const auto up_to = [&](int along) VG_LAMBDA { return entry(along, lobe) - entry(along, 1 - lobe); };
    const auto middle = up_to(lobe / 2 + 1) - up_to(-(lobe / 2));
    return up_to(sf::reach_of(lobe) + 1) - up_to(-sf::reach_of(lobe)) - (middle + middle + middle);
  };
  const auto right_less_left = [&](int y) VG_LAMBDA {
    return (corner(lobe + 1, y) - corner(1, y)) - (corner(0, y) - corner(-lobe, y));
  };
  return sf::Hessian<decltype(corner(0, 0))>{
      second_derivative(corner), second_derivative([&](int y, int x) VG_LAMBDA { return corner(x, y); }),
      (right_less_left(lobe + 1) - right_less_left(1)) - (right_less_left(0) - right_less_left(-lobe))};
}

/// A `Team` works on a tile of `Team::columns` by `Team::rows` samples. It offers:
/// - `for_each_entry(columns, rows, body(x, y))`;
/// - `for_each_strip(columns, rows, body(x, top))`, for a vector of columns and `Team::strip_rows` rows;
/// - `for_each_lane(mask, body(lane))`, `synchronise()` and `append(candidate)`.
template <class Team>
class HessianTile {
 public:
  /// Tiles overlap by the samples that smoothing and comparing read.
  static constexpr int rim = 2;

  static VG_HOST_DEVICE int across(const sf::Detect& stage, int octave) {
    return divide_up(stage.searched_columns(octave), Team::columns - 2 * rim);
  }
  static VG_HOST_DEVICE int count(const sf::Detect& stage, int octave) {
    return across(stage, octave) * divide_up(stage.searched_rows(octave), Team::rows - 2 * rim);
  }
  static int count(const sf::Detect& stage) {
    int tiles = 0;
    for (int octave = 0; octave < stage.octaves; ++octave) tiles += count(stage, octave);
    return tiles;
  }
  static int scratch_bytes(const sf::Detect& stage) {
    const int table_rows = Team::rows + 2 * sf::reach_of(stage.last_lobe) + 1;
    return 4 * (table_offset + table_stride * table_rows);
  }

  /// Tiles are numbered through all octaves.
  VG_INLINE HessianTile(const sf::Detect& stage, const Team& team, int tile, void* scratch)
      : stage_(stage), team_(team), layers_(static_cast<float*>(scratch)) {
    while (tile >= count(stage, octave_)) tile -= count(stage, octave_++);
    const int first = stage.least_margin(octave_) - rim;
    left_ = first + tile % across(stage, octave_) * (Team::columns - 2 * rim);
    top_ = first + tile / across(stage, octave_) * (Team::rows - 2 * rim);
    columns_ = std::min(int{Team::columns}, stage.columns(octave_) - first - left_);
    rows_ = std::min(int{Team::rows}, stage.rows(octave_) - first - top_);
  }

  VG_INLINE void search() const {
    load_table();
    team_.synchronise();
    const int first_lobe = stage_.first_lobe(octave_);
    for (int lobe = first_lobe; lobe <= stage_.last_lobe; lobe += 2) {
      respond<sf::widest_lobe>(lobe);
      team_.synchronise();
      smooth(lobe);
      team_.synchronise();
      if (lobe >= first_lobe + 4) find_maxima(lobe - 2);
    }
  }

 private:
  static constexpr int layer_size = Team::columns * Team::rows;
  /// Smoothing reads one value past each end of the raw layer.
  static constexpr int guard = 16;
  static constexpr int raw_offset = 3 * layer_size + guard;
  static constexpr int table_offset = raw_offset + layer_size + guard;
  static constexpr int table_stride = round_up(Team::columns + 2 * sf::reach_of(sf::widest_lobe) + 1, 8);

  VG_INLINE int reach() const { return sf::reach_of(stage_.last_lobe); }
  VG_INLINE float* layer(int lobe) const { return layers_ + lobe % 3 * layer_size; }
  VG_INLINE std::uint32_t* table() const { return reinterpret_cast<std::uint32_t*>(layers_ + table_offset); }
  VG_INLINE std::uint32_t* corner_of(int x, int y) const {
    return table() + (y + reach()) * table_stride + x + reach();
  }

  /// Every so many entries make the table of the image with its pixels binned. Responses that reach outside
  /// it mean nothing, and are not used.
  VG_INLINE void load_table() const {
    const int pixels = stage_.step << octave_;
    const int left = std::max(left_ - reach(), 0);
    const int top = std::max(top_ - reach(), 0);
    const int right = std::min(left_ + columns_ + reach(), stage_.columns(octave_));
    const int bottom = std::min(top_ + rows_ + reach(), stage_.rows(octave_));
    const std::uint32_t* __restrict sums = stage_.sums.row(top * pixels) + left * pixels;
    const std::int64_t down = stage_.sums.stride * pixels;
    std::uint32_t* __restrict entries = corner_of(left - left_, top - top_);
    team_.for_each_entry(right + 1 - left, bottom + 1 - top, [=](int x, int y) VG_LAMBDA {
      entries[y * table_stride + x] = sums[y * down + x * pixels];
    });
  }

  /// There is a copy for each lobe, whose offsets are constants.
  template <int Lobe>
  VG_INLINE void respond(int lobe) const {
    if constexpr (Lobe > 1) {
      if (lobe < Lobe) return respond<Lobe - 2>(lobe);
    }
    const float unit = sf::unit_of(stage_, octave_, lobe);
    const float edge_weight = stage_.edge_weight;
    const std::uint32_t* first_corner = corner_of(0, 0);
    float* raw = layers_ + raw_offset;
    team_.for_each_strip(columns_, rows_, [=](int x, int top) VG_LAMBDA {
      VG_UNROLL_PARTS
      for (int row = 0; row < Team::strip_rows; ++row) {
        const std::uint32_t* corner = first_corner + (top + row) * table_stride + x;
        const auto sums = box_hessian(
            [corner](int dx, int dy) VG_LAMBDA { return Bits::load(corner + dy * table_stride + dx); }, Lobe);
        const Floats mixed = to_float(sums.xy) * edge_weight;
        const Floats determinant = to_float(sums.xx) * to_float(sums.yy) - mixed * mixed;
        (determinant * (unit * unit / 16)).store(raw + (top + row) * Team::columns + x);
      }
    });
  }

  /// Box filters leave kinks in the response, which would split and shift its maxima.
  VG_INLINE void smooth(int lobe) const {
    const float* raw = layers_ + raw_offset;
    float* out = layer(lobe);
    team_.for_each_strip(columns_, rows_, [=](int x, int top) VG_LAMBDA {
      const auto blend = [](Floats before, Floats middle, Floats after)
                             VG_LAMBDA { return mul_add(middle, 2.0F, before + after); };
      const auto along = [&](int y) VG_LAMBDA {
        const float* at = raw + std::clamp(y, 0, Team::rows - 1) * Team::columns + x;
        return blend(Floats::load(at - 1), Floats::load(at), Floats::load(at + 1));
      };
      Floats before = along(top - 1);
      Floats middle = along(top);
      VG_UNROLL
      for (int row = 0; row < Team::strip_rows; ++row) {
        const Floats after = along(top + row + 1);
        blend(before, middle, after).store(out + (top + row) * Team::columns + x);
        before = middle;
        middle = after;
      }
    });
  }

  /// The greatest of three responses in a row.
  static VG_INLINE Floats greatest_around(const float* at) {
    return max(max(Floats::load(at - 1), Floats::load(at + 1)), Floats::load(at));
  }

  /// A maximum exceeds the neighbours before it and at least equals those after, so that of a symmetric
  /// blob's equal samples just one is taken.
  VG_INLINE void find_maxima(int lobe) const {
    constexpr int down = Team::columns;
    const int margin = sf::Detect::margin(lobe);
    const auto first_x = static_cast<float>(std::max(int{rim}, margin - left_));
    const auto end_x = static_cast<float>(std::min(columns_ - rim, stage_.columns(octave_) - margin - left_));
    const int first_y = std::max(int{rim}, margin - top_);
    const int end_y = std::min(rows_ - rim, stage_.rows(octave_) - margin - top_);
    const float threshold = stage_.threshold;
    const float* below = layer(lobe - 2);
    const float* middle = layer(lobe);
    const float* above = layer(lobe + 2);
    team_.for_each_strip(columns_, rows_, [=, this](int x, int top) VG_LAMBDA {
      const Floats columns = to_float(Ints::indices() + x);
      const Mask inside = both(opposite(columns < first_x), columns < end_x);
      for (int y = std::max(top, first_y); y < std::min(top + Team::strip_rows, end_y); ++y) {
        const int at = y * down + x;
        const Floats own = Floats::load(middle + at);
        const auto tops = [&](Floats before, Floats after)
                              VG_LAMBDA { return both(own > before, opposite(own < after)); };
        Mask found =
            both(inside,
                 tops(max(max(greatest_around(middle + at - down), Floats::load(middle + at - 1)), threshold),
                      max(greatest_around(middle + at + down), Floats::load(middle + at + 1))));
        if (!any(found)) continue;
        const auto greatest_of = [&](const float* layer) VG_LAMBDA {
          return max(max(greatest_around(layer + at - down), greatest_around(layer + at + down)),
                     greatest_around(layer + at));
        };
        found = both(found, tops(greatest_of(below), greatest_of(above)));
        team_.for_each_lane(found, [&](int lane) VG_LAMBDA {
          offer(lobe, x + lane, y, {below + at + lane, middle + at + lane, above + at + lane, down});
        });
      }
    });
  }

  VG_INLINE void offer(int lobe, int x, int y, const sf::Responses& responses) const {
    const std::uint32_t* corner = corner_of(x, y);
    const auto sums =
        box_hessian([corner](int dx, int dy) VG_LAMBDA { return corner[dy * table_stride + dx]; }, lobe);
    const auto in_levels = [unit = sf::unit_of(stage_, octave_, lobe)](std::uint32_t sum) VG_LAMBDA {
      return static_cast<float>(static_cast<std::int32_t>(sum)) * unit;
    };
    sf::Candidate candidate{};
    if (sf::make_candidate(stage_, {octave_, lobe, left_ + x, top_ + y}, responses,
                           {in_levels(sums.xx), in_levels(sums.yy), in_levels(sums.xy)}, candidate)) {
      team_.append(candidate);
    }
  }

  const sf::Detect& stage_;
  const Team& team_;
  /// Three smoothed layers of responses, a raw one, and the table.
  float* layers_;
  int octave_ = 0;
  int left_;
  int top_;
  /// Those that are needed.
  int columns_;
  int rows_;
};

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
