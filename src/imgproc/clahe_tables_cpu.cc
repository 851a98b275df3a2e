// Counts tiles and makes their tables on the CPU.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "imgproc/clahe_tables_cpu.cc"
#include <hwy/foreach_target.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "core/workers.h"
#include "core/zeros.h"
#include "imgproc/clahe_math.h"
#include "imgproc/prefetch.h"
#include "imgproc/running_sums_cpu.h"

VG_BEGIN_BACKEND;
namespace vergence::VG_BACKEND {
namespace {

using cl::Count;
using Ints = Lanes<int>;

/// Less than this is not worth waking a thread for.
constexpr std::int64_t pixels_per_task = 15'000;

/// One thread's counts of one tile.
class Histogram {
 public:
  /// With few bins, neighbouring pixels count in separate copies, or equal ones would wait for each other.
  static int copies(const cl::Plan& plan) {
    return plan.bins <= 1024 && plan.tile_area() >= 8 * plan.bins ? 4 : 1;
  }
  /// It leaves room for NaN's bin.
  static int stride(const cl::Plan& plan) { return plan.stride() + 16; }
  static std::int64_t size(const cl::Plan& plan) { return copies(plan) * stride(plan); }

  Histogram(const cl::Job& job, Count* memory) : job_(job), counts_(memory) {}

  /// One of `parts` of the tile.
  const Count* count(const Context& context, const cl::Tile& tile, int part, int parts) const {
    const std::int64_t image = tile.image;
    const cl::Plan& plan = job_.plan;
    std::fill_n(counts_, size(plan), 0);
    const cl::Span xs = plan.across.tile(tile.column).within(job_.columns);
    const cl::Span ys = plan.down.tile(tile.row).within(job_.rows);
    const auto top_of = [&](std::int64_t index) {
      return ys.begin + static_cast<int>(ys.size() * index / parts);
    };
    cl::with_type(plan, [&]<class T>(T /*type*/) HWY_ATTR {
      with_binner<T>(job_, image, [&](auto binner) VG_LAMBDA {
        for (int y = top_of(part); y < top_of(part + 1) && xs.size() > 0; ++y) {
          if (y % 1024 == 1023) stop_if_asked(context);
          if (y + rows_ahead < ys.end) prefetch(job_.at<T>(image, xs.begin, y + rows_ahead), xs.size());
          count_row(binner, job_.at<T>(image, xs.begin, y), xs.size());
        }
        job_.for_each_in_padding(tile, part, parts, [&](int x, int y) HWY_ATTR {
          ++counts_[bin_of(binner, job_.at<T>(image, x, y))];
        });
      });
    });
    for (int copy = 1; copy < copies(plan); ++copy) {
      std::transform(counts_, counts_ + plan.bins, counts_ + copy * stride(plan), counts_, std::plus());
    }
    counts_[plan.bins] = 0;
    return counts_;
  }

 private:
  template <class T, class AnyBinner>
  static VG_INLINE int bin_of(const AnyBinner& binner, const T* value) {
    return hn::GetLane(binner(Lanes<Wide<T>, 1>::load(value)).raw);
  }

  template <class Bin>
  VG_INLINE void add(const Bin* bins, int count) const {
    const std::ptrdiff_t apart = copies(job_.plan) == 1 ? 0 : stride(job_.plan);
    Count* const first = counts_ - least_value<Bin>;
    const std::array<Count*, 4> copy{first, first + apart, first + 2 * apart, first + 3 * apart};
    int i = 0;
    for (; i + 4 <= count; i += 4) {
      VG_UNROLL
      for (int k = 0; k < 4; ++k) ++copy[k][bins[i + k]];
    }
    for (; i < count; ++i) ++first[bins[i]];
  }

  template <class T>
  VG_INLINE void count_row(Binner<T, true> /*binner*/, const T* values, int count) const {
    add(values, count);
  }

  template <class T>
  VG_INLINE void count_row(Binner<T, false> binner, const T* values, int count) const {
    constexpr int run = 256;
    alignas(64) std::array<int, run> bins;
    for (; count > 0; count -= run, values += run) {
      const int length = std::min(count, run);
      int i = 0;
      for (; i + Ints::size <= length; i += Ints::size)
        binner(Lanes<Wide<T>>::load(values + i)).store(&bins[i]);
      for (; i < length; ++i) bins[i] = bin_of(binner, values + i);
      add(bins.data(), length);
    }
  }

  const cl::Job& job_;
  Count* counts_;
};

void make_table(const cl::Plan& plan, const Count* counts, cl::Entry* table) {
  const int stride = plan.stride();
  const auto up_to = [&](int bin, int limit) VG_LAMBDA {
    return min(Ints::load(reinterpret_cast<const int*>(counts) + bin), limit);
  };
  const auto sum_up_to = [&](int limit) VG_LAMBDA {
    Ints sums = 0;
    for (int bin = 0; bin < stride; bin += Ints::size) sums = sums + up_to(bin, limit);
    return hn::GetLane(hn::SumOfLanes(Ints::Tag(), sums.raw));
  };
  const int total = plan.type == ElementType::f32 ? sum_up_to(plan.tile_area()) : plan.tile_area();
  const int limit = plan.count_limit(total);
  const TableMaker maker(plan, total, sum_up_to(limit));
  RunningSums<int> kept;
  for (int bin = 0; bin < stride; bin += Ints::size) {
    maker.entry(kept.add(up_to(bin, limit)), Ints::indices() + bin).store(table + bin);
  }
}

int counters_for(const Context& context, const cl::Job& job) {
  const Shape& shape = job.patch.shape;
  const std::int64_t work =
      shape.batch * (shape.width * shape.height + std::int64_t{job.tiles()} * job.plan.bins / 2);
  return workers_for(context, work, pixels_per_task);
}

/// Several threads share a tile only where there are too few to go round.
int parts_for(const Context& context, const cl::Job& job) {
  return static_cast<int>(
      divide_up<std::int64_t>(counters_for(context, job), job.patch.shape.batch * job.tiles()));
}

/// Calls `use(start, counts)` for each part of each tile, with the start of the tile's counts or table.
void for_each_part(Context& context, const cl::Job& job, FunctionRef<void(std::int64_t, const Count*)> use) {
  const int parts = parts_for(context, job);
  const auto count_part = [&](std::int64_t task, void* scratch) {
    const cl::Tile tile = job.tile(task / parts);
    use(job.start_of(tile),
        Histogram(job, static_cast<Count*>(scratch)).count(context, tile, task % parts, parts));
  };
  for_each_task(context, job.patch.shape.batch * job.tiles() * parts, counters_for(context, job),
                Histogram::size(job.plan) * sizeof(Count), count_part);
}

void count_patch(Context& context, const cl::Job& job, Count* counts) {
  const bool shares_tiles = parts_for(context, job) > 1;
  std::mutex mutex;
  for_each_part(context, job, [&](std::int64_t start, const Count* part) HWY_ATTR {
    const auto lock = shares_tiles ? std::unique_lock(mutex) : std::unique_lock<std::mutex>();
    Count* sums = counts + start;
    std::transform(sums, sums + job.plan.bins, part, sums, std::plus());
  });
}

void make_tables(const Context& context, const cl::Plan& plan, std::int64_t images, const Count* counts,
                 cl::Entry* tables) {
  const auto make_some = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    for (std::int64_t tile = begin; tile < end; ++tile) {
      make_table(plan, counts + tile * plan.stride(), tables + tile * plan.stride());
    }
  };
  parallel_for(context, images * plan.tiles(), make_some, pixels_per_task / plan.bins);
}

void count_and_make_tables(Context& context, const cl::Job& job, cl::Entry* tables) {
  const cl::Plan& plan = job.plan;
  if (parts_for(context, job) == 1) {
    return for_each_part(context, job, [&](std::int64_t start, const Count* counts) HWY_ATTR {
      make_table(plan, counts, tables + start);
    });
  }
  const std::int64_t images = job.patch.shape.batch;
  const Buffer counts = allocate_zeros(context, images * plan.tiles() * plan.stride() * sizeof(Count));
  count_patch(context, job, static_cast<Count*>(counts.data()));
  make_tables(context, plan, images, static_cast<Count*>(counts.data()), tables);
}

template <class T, int Cap>
void widen_extremes(const T* values, int count, float& least, float& greatest) {
  using Floats = Lanes<float, Cap>;
  Floats low = least;
  Floats high = greatest;
  for (int i = 0; i < count; i += Floats::size) {
    const Floats level = level_of<T>(Lanes<Wide<T>, Cap>::load(values + std::min(i, count - Floats::size)));
    low = min(low, finite_or<T>(level, FLT_MAX));
    high = max(high, finite_or<T>(level, -FLT_MAX));
  }
  least = hn::GetLane(hn::MinOfLanes(typename Floats::Tag(), low.raw));
  greatest = hn::GetLane(hn::MaxOfLanes(typename Floats::Tag(), high.raw));
}

void search_for_extremes(const Context& context, const cl::Job& job, cl::Extremes* extremes) {
  const int width = job.columns.size();
  const int height = job.rows.size();
  std::mutex mutex;
  cl::with_type(job.plan, [&]<class T>(T /*type*/) HWY_ATTR {
    const auto search_rows = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
      for (std::int64_t image = begin / height; image * height < end; ++image) {
        float least = FLT_MAX;
        float greatest = -FLT_MAX;
        for (std::int64_t row = std::max(begin, image * height); row < std::min(end, (image + 1) * height);
             ++row) {
          (width < Ints::size ? widen_extremes<T, 1>
                              : widen_extremes<T, Ints::size>)(job.at<T>(image, 0, row - image * height),
                                                               width, least, greatest);
        }
        const std::scoped_lock lock(mutex);
        extremes[image].inverted_least = std::max(extremes[image].inverted_least, ~cl::key_of(least));
        extremes[image].greatest = std::max(extremes[image].greatest, cl::key_of(greatest));
      }
    };
    parallel_for(context, job.patch.shape.batch * height, search_rows, 8 * pixels_per_task / width);
  });
}

}  // namespace
}  // namespace vergence::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence {

using namespace clahe_stages;

HWY_EXPORT(search_for_extremes);
HWY_EXPORT(count_patch);
HWY_EXPORT(make_tables);
HWY_EXPORT(count_and_make_tables);

template <>
void Cpu::find_extremes(const Context& context, const Job& job, Extremes* extremes) {
  HWY_DYNAMIC_DISPATCH(search_for_extremes)(context, job, extremes);
}

template <>
void Cpu::count(Context& context, const Job& job, Count* counts) {
  HWY_DYNAMIC_DISPATCH(count_patch)(context, job, counts);
}

template <>
void Cpu::tables_from_counts(const Context& context, const Plan& plan, std::int64_t images,
                             const Count* counts, Entry* tables) {
  HWY_DYNAMIC_DISPATCH(make_tables)(context, plan, images, counts, tables);
}

template <>
void Cpu::tables_from_image(Context& context, const Job& job, Entry* tables) {
  HWY_DYNAMIC_DISPATCH(count_and_make_tables)(context, job, tables);
}

}  // namespace vergence
#endif
