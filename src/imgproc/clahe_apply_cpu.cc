// Blends tables on the CPU, a cell at a time so that its four stay in the cache.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/clahe_apply_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>

#include "core/workers.h"
#include "imgproc/clahe_math.h"
#include "imgproc/prefetch.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using Tables = Corners<const cl::Entry*>;

/// Less than this is not worth waking a thread for.
constexpr std::int64_t pixels_per_task = 15'000;

/// A bin's entries in the four tables, side by side: in one word for u8, and otherwise in two.
template <class T>
using Four = std::conditional_t<sizeof(T) == 1, std::uint32_t, std::uint64_t>;

template <class T>
VG_INLINE Four<T> pack(const Tables& tables, int bin) {
  constexpr int bits = 2 * sizeof(Four<T>);
  return Four<T>{tables.upper_left[bin]} | Four<T>{tables.upper_right[bin]} << bits |
         Four<T>{tables.lower_left[bin]} << 2 * bits | Four<T>{tables.lower_right[bin]} << 3 * bits;
}

template <int Cap>
VG_INLINE Corners<Lanes<float, Cap>> unpack(const std::uint32_t* fours) {
  const auto words = same_as<int>(Lanes<std::uint32_t, Cap>::load(fours));
  const auto entries = [&](int corner) VG_LAMBDA { return to_float((words >> (8 * corner)) & 0xFF); };
  return {entries(0), entries(1), entries(2), entries(3)};
}

template <int Cap>
VG_INLINE Corners<Lanes<float, Cap>> unpack(const std::uint64_t* fours) {
  Lanes<int, Cap> upper;
  Lanes<int, Cap> lower;
  hn::LoadInterleaved2(typename Lanes<int, Cap>::Tag(), reinterpret_cast<const int*>(fours), upper.raw,
                       lower.raw);
  return {to_float(upper & 0xFFFF), to_float((upper >> 16) & 0xFFFF), to_float(lower & 0xFFFF),
          to_float((lower >> 16) & 0xFFFF)};
}

/// Calls `use(i, cap)` for vectors that cover `count` values. The last may overlap the one before.
template <class Use>
VG_INLINE void for_each_vector(int count, const Use& use) {
  constexpr int lanes = Lanes<int>::size;
  if (count < lanes) {
    for (int i = 0; i < count; ++i) use(i, std::integral_constant<int, 1>());
    return;
  }
  for (int i = 0; i < count; i += lanes)
    use(std::min(i, count - lanes), std::integral_constant<int, lanes>());
}

/// Rows of a cell.
struct Strip {
  const cl::Job& job;
  const MutableImageView& out;
  Cell cell;
};

constexpr int run_length = 256;

/// Plain loads beat the gather instructions of most processors.
template <class T, bool LevelsAreBins, class Lookup>
VG_INLINE void look_up(Binner<T, LevelsAreBins> binner, const T* values, int count, const Lookup& lookup,
                       Four<T>* fours) {
  if constexpr (LevelsAreBins) {
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) fours[i] = lookup(values[i] - least_value<T>);
  } else {
    alignas(line_bytes) std::array<int, run_length> bins;
    for_each_vector(count, [&](int i, auto cap) VG_LAMBDA {
      binner.or_last(Lanes<Wide<T>, cap()>::load(values + i)).store(&bins[i]);
    });
#pragma GCC unroll 8
    for (int i = 0; i < count; ++i) fours[i] = lookup(bins[i]);
  }
}

template <class T, class AnyBinner, class Lookup>
void blend_rows(const Strip& strip, AnyBinner binner, Lookup lookup) {
  const Cell cell = strip.cell;  // Stores cannot alias a copy.
  alignas(line_bytes) std::array<Four<T>, run_length> fours;
  for (int y = cell.ys.begin; y < cell.ys.end; ++y) {
    if (y + rows_ahead < cell.ys.end) {
      prefetch(strip.job.at<T>(cell.image, cell.xs.begin, y + rows_ahead), cell.xs.size());
      prefetch(strip.job.address(strip.out, cell.image, cell.xs.begin, y + rows_ahead),
               cell.xs.size() * sizeof(T));
    }
    const float lower = cell.down.weight(static_cast<float>(y));
    for (int x = cell.xs.begin; x < cell.xs.end; x += run_length) {
      const int count = std::min(run_length, cell.xs.end - x);
      const T* values = strip.job.at<T>(cell.image, x, y);
      T* results = reinterpret_cast<T*>(strip.job.address(strip.out, cell.image, x, y));
      look_up(binner, values, count, lookup, fours.data());
      // The results may replace the values, which now only tell NaN apart.
      for_each_vector(count, [&](int i, auto cap) VG_LAMBDA {
        const auto right = cell.across.weight(to_float(Lanes<int, cap()>::indices() + (x + i)));
        blend<T>(Lanes<Wide<T>, cap()>::load(values + i), unpack<cap()>(&fours[i]), right, lower)
            .store(results + i);
      });
    }
  }
}

template <class T>
void blend_strip(const Strip& strip, const Tables& tables, void* scratch) {
  const int bins = strip.job.plan.bins;
  with_binner<T>(strip.job, strip.cell.image, [&](auto binner) VG_LAMBDA {
    if (std::int64_t{strip.cell.xs.size()} * strip.cell.ys.size() < bins / 4)
      return blend_rows<T>(strip, binner, [tables](int bin) VG_LAMBDA { return pack<T>(tables, bin); });
    auto* packed = static_cast<Four<T>*>(scratch);
    for (int bin = 0; bin < bins; ++bin) packed[bin] = pack<T>(tables, bin);
    blend_rows<T>(strip, binner, [packed](int bin) VG_LAMBDA { return packed[bin]; });
  });
}

void apply_tables(Context& context, const cl::Job& job, const cl::Entry* tables,
                  const MutableImageView& out) {
  const cl::Plan& plan = job.plan;
  const Shape& shape = job.patch.shape;
  const std::int64_t cell_pixels = std::min<std::int64_t>(plan.tile_area(), shape.width * shape.height);
  // A strip is large enough to repay packing its tables.
  const std::int64_t strip_pixels = std::max<std::int64_t>(2 * pixels_per_task, 8 * plan.bins);
  const std::int64_t strips = std::clamp<std::int64_t>(cell_pixels / strip_pixels, 1, plan.down.tile_size);
  const auto blend_one = [&](std::int64_t task, void* scratch) HWY_ATTR {
    Cell cell(job, job.cell(task / strips));
    const auto top_of = [&](std::int64_t part) {
      return cell.ys.begin + static_cast<int>(cell.ys.size() * part / strips);
    };
    cell.ys = {top_of(task % strips), top_of(task % strips + 1)};
    if (cell.is_empty()) return;
    cl::with_type(plan, [&]<class T>(T /*type*/) HWY_ATTR {
      blend_strip<T>({job, out, cell}, cell.tables(job, tables), scratch);
    });
  };
  for_each_task(context, shape.batch * job.cells() * strips,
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
