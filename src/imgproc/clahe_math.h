// CLAHE's arithmetic. The order of its float operations is OpenCV's, which its bytes depend on.
#if defined(VERGENCE_IMGPROC_CLAHE_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_IMGPROC_CLAHE_MATH_H_
#undef VERGENCE_IMGPROC_CLAHE_MATH_H_
#else
#define VERGENCE_IMGPROC_CLAHE_MATH_H_
#endif

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/lanes.h"
#include "imgproc/clahe_stages.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {

namespace cl = clahe_stages;

/// What holds a value of an image of `T`s.
template <class T>
using Wide = std::conditional_t<std::is_integral_v<T>, int, float>;

template <class T>
inline constexpr int least_value = std::is_same_v<T, std::int16_t> ? -32768 : 0;

/// Half to even, from 0 to 65,535. The addition rounds, and leaves the result in the lowest bits.
template <class Floats>
VG_INLINE auto rounded(Floats a) {
  return bits_of(a + 8388608.0F) & 0xFFFF;
}

template <class T, class Values>
VG_INLINE auto level_of(Values values) {
  if constexpr (std::is_integral_v<T>) {
    return to_float(values - least_value<T>);
  } else {
    return values;
  }
}

template <class T, class Floats>
VG_INLINE auto value_at(Floats level) {
  if constexpr (std::is_integral_v<T>) {
    return rounded(level) + least_value<T>;
  } else {
    return level;
  }
}

template <class Floats>
VG_INLINE auto is_finite(Floats a) {
  return a * 0.0F == 0.0F;
}

template <class T, class Floats>
VG_INLINE Floats finite_or(Floats level, float otherwise) {
  if constexpr (std::is_integral_v<T>) {
    return level;
  } else {
    return select(is_finite(level), level, otherwise);
  }
}

/// Finds the bins of an image's values. NaN falls into the bin after the last.
template <class T, bool LevelsAreBins>
struct Binner {
  cl::Binning binning;
  int bins;

  template <class Values>
  VG_INLINE auto operator()(Values values) const {
    if constexpr (LevelsAreBins) {
      return values - least_value<T>;
    } else {
      const auto level = level_of<T>(values);
      const auto position = (min(max(level, binning.low), binning.high) - binning.low) * binning.scale;
      const auto bin = min(position + binning.offset, static_cast<float>(bins - 1));
      if constexpr (std::is_integral_v<T>) {
        return truncated(bin);
      } else {
        const auto itself = level;
        return truncated(select(level == itself, bin, static_cast<float>(bins)));
      }
    }
  }

  /// A bin that a table has.
  template <class Values>
  VG_INLINE auto or_last(Values values) const {
    if constexpr (std::is_integral_v<T>) {
      return (*this)(values);
    } else {
      return min((*this)(values), bins - 1);
    }
  }
};

/// Calls `work` with the image's Binner.
template <class T, class Work>
VG_INLINE void with_binner(const cl::Job& job, std::int64_t image, const Work& work) {
  if constexpr (std::is_integral_v<T>) {
    if (job.plan.levels_are_bins) return work(Binner<T, true>{});
  }
  work(Binner<T, false>{job.plan.binning_of(job.extremes, image), job.plan.bins});
}

/// Shares out what the bins did not keep, and scales their running sum.
class TableMaker {
 public:
  /// A tile that is all NaN gets the table of an even histogram.
  VG_INLINE TableMaker(const cl::Plan& plan, int total, int kept) : last_bin_(plan.bins - 1) {
    if (total == 0) total = plan.bins;
    share_ = (total - kept) / plan.bins;
    remainder_ = (total - kept) % plan.bins;
    const int step = remainder_ == 0 ? 1 : plan.bins / remainder_;
    inverse_step_ = 1.0F / static_cast<float>(step);
    scale_ = plan.top() / static_cast<float>(total);
  }

  /// `kept` is the sum over the bins up to and including `bin`.
  template <class Ints>
  VG_INLINE Ints entry(Ints kept, Ints bin) const {
    bin = min(bin, last_bin_);
    // The remainder goes to every step-th bin. The half keeps this quotient clear of rounding.
    const Ints steps = truncated((to_float(bin) + 0.5F) * inverse_step_) + 1;
    return rounded(to_float(kept + (bin + 1) * share_ + min(steps, remainder_)) * scale_);
  }

 private:
  int last_bin_;
  int share_;
  int remainder_;
  float inverse_step_;
  float scale_;
};

/// It is whole at the centres of tiles.
template <class Floats>
VG_INLINE Floats tile_coordinate(const cl::Side& side, Floats position) {
  return position * side.inverse_tile_size - 0.5F;
}

/// The pixels between the centres of two neighbouring tiles, or beyond the outermost. A side has one more of
/// these than it has tiles.
struct Gap {
  VG_INLINE Gap(const cl::Side& along, int index)
      : side(along),
        pixels{start_of(index), start_of(index + 1)},
        before(index > 0 ? index - 1 : 0),
        after(index < along.tiles ? index : index - 1),
        coordinate(static_cast<float>(index - 1)) {}

  /// The weight of the tile after.
  template <class Floats>
  VG_INLINE Floats weight(Floats position) const {
    return tile_coordinate(side, position) - coordinate;
  }

  VG_INLINE int start_of(int index) const {
    if (index == 0) return 0;
    if (index > side.tiles) return side.pixels;
    const auto is_inside = [&](int position) VG_LAMBDA {
      return tile_coordinate(side, static_cast<float>(position)) >= static_cast<float>(index - 1);
    };
    int start = index * side.tile_size - side.tile_size / 2;
    while (is_inside(start - 1)) --start;
    while (!is_inside(start)) ++start;
    return start;
  }

  cl::Side side;
  cl::Span pixels;
  int before;
  int after;
  float coordinate;
};

template <class Entries>
struct Corners {
  Entries upper_left;
  Entries upper_right;
  Entries lower_left;
  Entries lower_right;
};

/// Where four tables are blended.
struct Cell {
  VG_INLINE Cell(const cl::Job& job, const cl::Tile& place)
      : image(place.image),
        across(job.plan.across, place.column),
        down(job.plan.down, place.row),
        xs(across.pixels.within(job.columns)),
        ys(down.pixels.within(job.rows)) {}

  VG_INLINE bool is_empty() const { return xs.size() == 0 || ys.size() == 0; }

  VG_INLINE Corners<const cl::Entry*> tables(const cl::Job& job, const cl::Entry* all) const {
    const auto table = [&](int column, int row)
                           VG_LAMBDA { return all + job.start_of({image, column, row}); };
    return {table(across.before, down.before), table(across.after, down.before),
            table(across.before, down.after), table(across.after, down.after)};
  }

  unsigned image;
  Gap across;
  Gap down;
  cl::Span xs;  ///< Those in the patch.
  cl::Span ys;
};

/// The result for `values`, whose entries in a cell's tables are `entries`.
template <class T, class Values, class Floats>
VG_INLINE Values blend(Values values, const Corners<Floats>& entries, Floats right, float lower) {
  const Floats left = Floats(1.0F) - right;
  const Floats level = (entries.upper_left * left + entries.upper_right * right) * (1.0F - lower) +
                       (entries.lower_left * left + entries.lower_right * right) * lower;
  if constexpr (std::is_integral_v<T>) {
    return value_at<T>(level);
  } else {
    const Values itself = values;
    return select(values == itself, min(level * (1.0F / 65535.0F), 1.0F), values);
  }
}

}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#endif
