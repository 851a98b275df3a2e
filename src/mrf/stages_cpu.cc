#include <algorithm>
#include <new>

#include "core/parallel_for.h"
#include "mrf/stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "mrf/stages_cpu.cc"
#include <hwy/foreach_target.h>
// Highway's headers come after foreach_target.h.
#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

#include "mrf/pixel_stages_math.h"
#include "mrf/stored_labels_math.h"
#include "mrf/sweep_math.h"

VG_BEGIN_BACKEND;
namespace vergence::mrf::VG_BACKEND {
namespace {

struct OneThread {
  static constexpr int size = 1;
  static VG_INLINE int rank() { return 0; }
  static VG_INLINE void sync() {}
  static VG_INLINE Part least(Part part) { return least_of_four(part); }
};

template <int Count>
using Labels = StoredLabels<OneThread, Count>;

auto allocate_scratch(int labels, int rows) {
  auto scratch = hwy::AllocateAligned<float>(Labels<0>::scratch_floats(labels, rows));
  if (!scratch) throw std::bad_alloc();
  return scratch;
}

// Stages are taken by value, or every store would make the compiler read their fields again.
// NOLINTBEGIN(performance-unnecessary-value-param)

template <int Count, class Stage>
void visit_rows(const Stage stage, int begin, int end) {
  const auto scratch = allocate_scratch(stage.grid.labels, rows_needed<Stage>);
  Labels<Count> labels(scratch.get(), stage.grid.labels);
  for (int y = begin; y < end; ++y) {
    const Columns columns = columns_of(stage, y);
    for (std::int64_t x = columns.first; x < stage.grid.width; x += part_pixels * columns.step) {
      const auto column = [&](int i) VG_LAMBDA {
        return static_cast<int>(x + i * columns.step < stage.grid.width ? x + i * columns.step : x);
      };
      visit(stage, labels, Pixels{per_pixel(column), y});
    }
  }
}

/// Walks `groups` parts' lines side by side. Their steps do not depend on each other, so they overlap.
template <bool Backward, bool Short, int Count>
void walk_strip(const Sweep sweep, float* scratch, std::int64_t first_line, int groups) {
  Labels<Count> labels(scratch, sweep.labels);
  for (int group = 0; group < groups; ++group) {
    for (int part = 0; part < labels.parts(); ++part) labels.row(group).set(part, splat(0));
  }
  for (int step = 0; step < sweep.length; ++step) {
    for (int group = 0; group < groups; ++group) {
      const Walk<Backward, Short> walk(sweep, first_line + group * part_pixels);
      auto message = labels.row(group);
      walk.advance(labels, message, step);
    }
  }
}

// NOLINTEND(performance-unnecessary-value-param)

template <bool Short, int Count>
void sweep_strips(const Context& context, const Sweep& sweep) {
  const std::int64_t all_groups = (std::int64_t{sweep.lines} + part_pixels - 1) / part_pixels;
  // A strip of columns spans a page of each row. Each row is a stream of its own, and more streams than these
  // cost more in prefetching than they gain in overlap.
  const int wanted =
      std::max(1, sweep.line_stride == 1 ? 1024 / part_pixels / sweep.labels : 8 / sweep.labels);
  const auto strip = static_cast<int>(std::clamp<std::int64_t>(all_groups / concurrency(context), 1, wanted));
  parallel_for(context, (all_groups + strip - 1) / strip, [&](std::int64_t begin, std::int64_t end) {
    const auto scratch = allocate_scratch(sweep.labels, strip);
    for (std::int64_t group = begin * strip; group < std::min(end * strip, all_groups); group += strip) {
      const auto groups = static_cast<int>(std::min<std::int64_t>(strip, all_groups - group));
      walk_strip<false, Short, Count>(sweep, scratch.get(), group * part_pixels, groups);
      walk_strip<true, Short, Count>(sweep, scratch.get(), group * part_pixels, groups);
    }
  });
}

}  // namespace

void run_sweep(const Context& context, const Sweep& sweep) {
  if (!sweep.change_cost.is_short()) return sweep_strips<false, 0>(context, sweep);
  if (sweep.labels == 4) return sweep_strips<true, 4>(context, sweep);
  sweep_strips<true, 0>(context, sweep);
}

void run_pixel_stage(const Context& context, const PixelStage& any_stage) {
  std::visit(
      [&](const auto& stage) {
        constexpr std::int64_t floats_per_task = 1 << 15;
        const std::int64_t grain = 1 + floats_per_task / stage.grid.width / stage.grid.labels;
        const auto visit_range = [&](std::int64_t begin, std::int64_t end) {
          if (stage.grid.labels == 4)
            return visit_rows<4>(stage, static_cast<int>(begin), static_cast<int>(end));
          visit_rows<0>(stage, static_cast<int>(begin), static_cast<int>(end));
        };
        parallel_for(context, stage.grid.height, visit_range, grain);
      },
      any_stage);
}

}  // namespace vergence::mrf::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence::mrf {

HWY_EXPORT(run_sweep);
HWY_EXPORT(run_pixel_stage);

void run_on_cpu(Context& context, const Sweep& sweep) { HWY_DYNAMIC_DISPATCH(run_sweep)(context, sweep); }

void run_on_cpu(Context& context, const PixelStage& stage) {
  HWY_DYNAMIC_DISPATCH(run_pixel_stage)(context, stage);
}

void run_on_cpu(Context& context, const ScalarStage& stage) {
  std::visit(
      [&](const auto& call) {
        const auto call_range = [&](std::int64_t begin, std::int64_t end) {
          for (std::int64_t index = begin; index < end; ++index) call(index);
        };
        parallel_for(context, call.count(), call_range, 2048);
      },
      stage);
}

}  // namespace vergence::mrf
#endif
