// Blends tables on the CPU, a cell at a time so that its four stay in the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/clahe_apply_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <cstring>

#include "core/workers.h"
#include "imgproc/clahe_math.h"
#include "imgproc/prefetch.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using Tables = Corners<const cl::Entry*>;

/// Less than this is not worth waking a thread for.
constexpr std::int64_t pixels_per_task = 60'000;

/// Any tables, read where they are.
struct FourTables {
  Tables tables;

  template <int Cap>
  VG_INLINE Corners<Lanes<float, Cap>> operator()(Lanes<int, Cap> bins) const {
    const auto entries = [&](const cl::Entry* table) VG_LAMBDA {
      const Lanes<int, Cap> words = hn::GatherOffset(typename Lanes<int, Cap>::Tag(),
                                                     reinterpret_cast<const int*>(table), (bins + bins).raw);
      return to_float(words & 0xFFFF);
    };
    return {entries(tables.upper_left), entries(tables.upper_right), entries(tables.lower_left),
            entries(tables.lower_right)};
  }
};

struct OneAtATime {
  Tables tables;

  VG_INLINE Corners<Lanes<float, 1>> operator()(Lanes<int, 1> bins) const {
    const auto entry = [&](const cl::Entry* table)
                           VG_LAMBDA { return static_cast<float>(table[hn::GetLane(bins.raw)]); };
    return {entry(tables.upper_left), entry(tables.upper_right), entry(tables.lower_left),
            entry(tables.lower_right)};
  }
};

/// The four tables side by side, so that a pixel's entries share a word, or at 16 bits a cache line.
template <class Narrow>
class PackedTables {
 public:
  static constexpr int words_per_bin = sizeof(Narrow);

  PackedTables(const Tables& tables, int bins, void* scratch) : words_(static_cast<int*>(scratch)) {
    constexpr int bits = 8 * sizeof(Narrow);
    using Word = std::conditional_t<sizeof(Narrow) == 1, std::uint32_t, std::uint64_t>;
    for (int bin = 0; bin < bins; ++bin) {
      const Word four = Word{tables.upper_left[bin]} | Word{tables.upper_right[bin]} << bits |
                        Word{tables.lower_left[bin]} << 2 * bits | Word{tables.lower_right[bin]} << 3 * bits;
      std::memcpy(words_ + bin * words_per_bin, &four, sizeof(four));
    }
  }

  template <int Cap>
  VG_INLINE Corners<Lanes<float, Cap>> operator()(Lanes<int, Cap> bins) const {
    using Ints = Lanes<int, Cap>;
    if constexpr (sizeof(Narrow) == 1) {
      const Ints four = hn::GatherIndex(typename Ints::Tag(), words_, bins.raw);
      const auto entries = [&](int corner) VG_LAMBDA { return to_float((four >> (8 * corner)) & 0xFF); };
      return {entries(0), entries(1), entries(2), entries(3)};
    } else {
      const Ints upper = hn::GatherIndex(typename Ints::Tag(), words_, (bins + bins).raw);
      const Ints lower = hn::GatherIndex(typename Ints::Tag(), words_ + 1, (bins + bins).raw);
      return {to_float(upper & 0xFFFF), to_float((upper >> 16) & 0xFFFF), to_float(lower & 0xFFFF),
              to_float((lower >> 16) & 0xFFFF)};
    }
  }

 private:
  int* words_;
};

/// Rows of a cell.
struct Strip {
  const cl::Job& job;
  const MutableImageView& out;
  std::int64_t image;
  Cell cell;
};

/// The strip is at least a vector wide.
template <class T, int Cap, class AnyBinner, class Lookup>
void blend_vectors(const Strip& strip, AnyBinner binner, const Lookup& lookup) {
  using Values = Lanes<Wide<T>, Cap>;
  const Cell cell = strip.cell;  // Stores cannot alias a copy.
  const int last = cell.xs.size() - Values::size;
  for (int y = cell.ys.begin; y < cell.ys.end; ++y) {
    const T* values = strip.job.at<T>(strip.image, cell.xs.begin, y);
    T* results = reinterpret_cast<T*>(strip.job.address(strip.out, strip.image, cell.xs.begin, y));
    if (y + rows_ahead < cell.ys.end) {
      prefetch(strip.job.at<T>(strip.image, cell.xs.begin, y + rows_ahead), cell.xs.size());
      prefetch(strip.job.address(strip.out, strip.image, cell.xs.begin, y + rows_ahead),
               cell.xs.size() * sizeof(T));
    }
    const float lower = cell.down.weight(static_cast<float>(y));
    // The last vector overlaps the one before, which may have been written over it by then.
    const Values tail = Values::load(values + last);
    for (int i = 0; i < last + Values::size; i += Values::size) {
      const int x = std::min(i, last);
      const Values some = i < last ? Values::load(values + i) : tail;
      const auto right = cell.across.weight(to_float(Lanes<int, Cap>::indices() + (cell.xs.begin + x)));
      blend<T>(some, lookup(binner.or_last(some)), right, lower).store(results + x);
    }
  }
}

template <class T>
void blend_strip(const Strip& strip, const Tables& tables, void* scratch) {
  using Packed = PackedTables<std::conditional_t<sizeof(T) == 1, std::uint8_t, std::uint16_t>>;
  constexpr int lanes = Lanes<int>::size;
  const int bins = strip.job.plan.bins;
  with_binner<T>(strip.job, strip.image, [&](auto binner) VG_LAMBDA {
    if (strip.cell.xs.size() < lanes) return blend_vectors<T, 1>(strip, binner, OneAtATime{tables});
    if (std::int64_t{strip.cell.xs.size()} * strip.cell.ys.size() < bins / 4)
      return blend_vectors<T, lanes>(strip, binner, FourTables{tables});
    blend_vectors<T, lanes>(strip, binner, Packed(tables, bins, scratch));
  });
}

void apply_tables(Context& context, const cl::Job& job, const cl::Entry* tables,
                  const MutableImageView& out) {
  const cl::Plan& plan = job.plan;
  const Shape& shape = job.patch.shape;
  const int columns = plan.across.tiles + 1;
  const int cells = columns * (plan.down.tiles + 1);
  const std::int64_t cell_pixels = std::min<std::int64_t>(plan.tile_area(), shape.width * shape.height);
  // A strip is large enough to repay packing its tables.
  const std::int64_t strip_pixels = std::max<std::int64_t>(2 * pixels_per_task, 8 * plan.bins);
  const std::int64_t strips = std::clamp<std::int64_t>(cell_pixels / strip_pixels, 1, plan.down.tile_size);
  const auto blend_one = [&](std::int64_t task, void* scratch) HWY_ATTR {
    const std::int64_t image = task / strips / cells;
    const int index = static_cast<int>(task / strips % cells);
    Cell cell(job, index % columns, index / columns);
    const auto top_of = [&](std::int64_t part) {
      return cell.ys.begin + static_cast<int>(cell.ys.size() * part / strips);
    };
    cell.ys = {top_of(task % strips), top_of(task % strips + 1)};
    if (cell.xs.size() == 0 || cell.ys.size() == 0) return;
    cl::with_type(plan, [&]<class T>(T /*type*/) HWY_ATTR {
      blend_strip<T>({job, out, image, cell}, cell.tables(plan, tables, image), scratch);
    });
  };
  for_each_task(context, shape.batch * cells * strips,
                workers_for(context, shape.batch * shape.width * shape.height, pixels_per_task),
                plan.bins * sizeof(std::uint64_t), blend_one);
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

HWY_EXPORT(apply_tables);

template <>
void clahe_stages::Cpu::apply(Context& context, const Job& job, const Entry* tables,
                              const MutableImageView& out) {
  HWY_DYNAMIC_DISPATCH(apply_tables)(context, job, tables, out);
}

}  // namespace vergence
#endif
