// The stages that handle each pixel's labels by themselves.
#if defined(VERGENCE_MRF_PIXEL_STAGES_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_MRF_PIXEL_STAGES_MATH_H_
#undef VERGENCE_MRF_PIXEL_STAGES_MATH_H_
#else
#define VERGENCE_MRF_PIXEL_STAGES_MATH_H_
#endif

#include <limits>
#include <type_traits>

#include "mrf/edge_math.h"
#include "mrf/stages.h"

VG_BEGIN_BACKEND;
namespace vergence::mrf::VG_BACKEND {

/// The pixels of a part, which share a row. They need not be distinct.
struct Pixels {
  PerPixel<int> x;
  int y;

  /// Their places in an array with `floats` for each pixel of `grid`.
  VG_INLINE Offsets in(const Grid& grid, int floats) const {
    return per_pixel([&](int i) VG_LAMBDA { return grid.pixel(x[i], y) * floats; });
  }
};

/// The rows of its label vector that a stage uses.
template <class Stage>
inline constexpr int rows_needed = std::is_same_v<Stage, Exchange> ? 4 : 1;

/// Like load(), from a caller's volume of `count` labels without padding. Further labels are forbidden.
/// A GPU cannot load four floats at once from there, since they need not be aligned.
template <class Labels>
VG_INLINE Part load_tight(const Labels& labels, const float* volume, const Offsets& offsets, int part,
                          int count) {
  const int first = labels.first_label(part);
  if (!on_gpu && first + 4 <= count) return load(labels, volume, offsets, part);
  PartValues values = unpack(splat(infinity));
  VG_UNROLL
  for (int i = 0; i < part_floats; ++i) {
    if (labels.holds(part) && first + i % 4 < count)
      values.at(i / 4, i % 4) = volume[offsets[i / 4] + first + i % 4];
  }
  return values.pack();
}

template <class Labels>
VG_INLINE void store_tight(const Labels& labels, float* volume, const Offsets& offsets, int part, int count,
                           Part packed) {
  const int first = labels.first_label(part);
  if (!on_gpu && first + 4 <= count) return store(labels, volume, offsets, part, packed);
  PartValues values = unpack(packed);
  VG_UNROLL
  for (int i = 0; i < part_floats; ++i) {
    if (labels.holds(part) && first + i % 4 < count)
      volume[offsets[i / 4] + first + i % 4] = values.at(i / 4, i % 4);
  }
}

template <class Labels>
VG_INLINE void visit(const ImportCosts& stage, Labels& labels, const Pixels& pixels) {
  const Problem& problem = stage.problem;
  const Offsets from = per_pixel([&](int i) VG_LAMBDA { return std::int64_t{pixels.x[i]} * problem.labels; });
  labels.fill([&](int part) VG_LAMBDA {
    const Part costs = load_tight(labels, problem.costs.row(pixels.y), from, part, problem.labels);
    // NaN becomes -inf, so that the least cost tells of every fault, and -0 becomes 0.
    return if_less(splat(-infinity), costs, costs * splat(working_scale) + splat(0), splat(-infinity));
  });
  const Part lowest = labels.min_all();
  const Part faulty = if_less(lowest - lowest, splat(1), splat(0), splat(1));
  const Offsets to = pixels.in(stage.grid, stage.grid.labels);
  for (int part = 0; part < labels.parts(); ++part) {
    store(labels, stage.grid.costs, to, part,
          if_less(splat(0), faulty, splat(0), labels.part(part) - lowest));
  }
  if (!labels.leads()) return;
  PartValues flags = unpack(faulty);
  for (int i = 0; i < part_pixels; ++i) {
    stage.faulty[stage.grid.pixel(pixels.x[i], pixels.y)] = flags.at(i, 0) > 0 ? 1 : 0;
  }
}

template <class Labels>
VG_INLINE void visit(const CoarsenCosts& stage, Labels& labels, const Pixels& pixels) {
  // Above every finite cost. Were it infinite, a block could forbid all its labels.
  constexpr float forbidden = 4 * working_scale * std::numeric_limits<float>::max();
  const Grid& fine = stage.fine;
  auto sum = labels.row(0);
  for (int part = 0; part < labels.parts(); ++part) sum.set(part, splat(0));
  for (int corner = 0; corner < 4; ++corner) {
    const int y = 2 * pixels.y + corner / 2;
    if (y == fine.height) break;
    const PerPixel<int> x = per_pixel([&](int i) VG_LAMBDA { return 2 * pixels.x[i] + corner % 2; });
    const Pixels inside{per_pixel([&](int i) VG_LAMBDA { return x[i] < fine.width ? x[i] : x[i] - 1; }), y};
    const Offsets from = inside.in(fine, fine.labels);
    const auto scales = per_pixel([&](int i) VG_LAMBDA { return x[i] < fine.width ? level_scale : 0.0F; });
    for (int part = 0; part < labels.parts(); ++part) {
      const Part costs = min(load(labels, fine.costs, from, part), splat(forbidden));
      sum.set(part, sum.get(part) + costs * spread(scales.data()));
    }
  }
  const Offsets to = pixels.in(stage.grid, stage.grid.labels);
  for (int part = 0; part < labels.parts(); ++part) store(labels, stage.grid.costs, to, part, sum.get(part));
}

/// The messages from the left, the right, above and below.
struct Arrivals {
  VG_INLINE Arrivals(const Inbox& inbox, const Pixels& pixels, int floats)
      : messages(inbox.messages), scale(inbox.levels_up > 0 ? 1 / level_scale : 1) {
    const int shift = inbox.levels_up;
    const int y = pixels.y >> shift;
    const std::int64_t pixel = 4 * floats;
    const std::int64_t row = pixel * inbox.width;
    const std::int64_t row_start = inbox.first + y * row;
    VG_UNROLL
    for (int i = 0; i < part_pixels; ++i) {
      const int x = pixels.x[i] >> shift;
      const std::int64_t here = row_start + Inbox::place(x, inbox.width) * pixel;
      const std::int64_t right = row_start + Inbox::place(x + 1, inbox.width) * pixel;
      offsets[0][i] = x > 0 ? right - pixel + floats : 0;
      offsets[1][i] = x + 1 < inbox.width ? right : 0;
      offsets[2][i] = y > 0 ? here - row + 3 * floats : 0;
      offsets[3][i] = y + 1 < inbox.height ? here + row + 2 * floats : 0;
    }
  }

  template <class Labels>
  VG_INLINE Part from(const Labels& labels, int side, int part) const {
    return load(labels, messages, offsets[side], part) * splat(scale);
  }

  const float* messages;
  float scale;
  std::array<Offsets, 4> offsets;
};

template <bool Short, class Labels>
VG_INLINE void exchange(const Exchange& stage, Labels& labels, const Pixels& pixels) {
  const Grid& grid = stage.grid;
  const Arrivals arrivals(stage.inbox, pixels, grid.labels);
  const Offsets at = pixels.in(grid, 1);
  const Offsets costs_at = pixels.in(grid, grid.labels);
  const std::array<PerPixel<float>, 4> weights = {
      per_pixel([&](int i) VG_LAMBDA { return pixels.x[i] > 0 ? grid.right[at[i] - 1] : 0.0F; }),
      per_pixel([&](int i) VG_LAMBDA { return grid.right[at[i]]; }),
      per_pixel([&](int i) VG_LAMBDA { return pixels.y > 0 ? grid.down[at[i] - grid.width] : 0.0F; }),
      per_pixel([&](int i) VG_LAMBDA { return grid.down[at[i]]; })};
  // Sums of three messages. Taking one from the sum of four would let a huge weight wipe out the costs.
  std::array others = {labels.row(0), labels.row(1), labels.row(2), labels.row(3)};
  for (int part = 0; part < labels.parts(); ++part) {
    const Part costs = load(labels, grid.costs, costs_at, part);
    const Part left = arrivals.from(labels, 0, part);
    const Part right = arrivals.from(labels, 1, part);
    const Part up = arrivals.from(labels, 2, part);
    const Part down = arrivals.from(labels, 3, part);
    const Part across = costs + (up + down);
    const Part along = costs + (left + right);
    others[0].set(part, across + right);
    others[1].set(part, across + left);
    others[2].set(part, along + down);
    others[3].set(part, along + up);
  }
  const Offsets to = per_pixel([&](int i) VG_LAMBDA {
    return grid.pixel(Inbox::place(pixels.x[i], grid.width), pixels.y) * (4 * grid.labels);
  });
  VG_UNROLL
  for (int side = 0; side < 4; ++side) {
    labels.fill([&](int part) VG_LAMBDA { return others[side].get(part); });
    send<Short>(labels, stage.change_cost, weights[side], [&](int part, Part message) VG_LAMBDA {
      store(labels, stage.sent + side * grid.labels, to, part, message);
    });
  }
}

template <class Labels>
VG_INLINE void visit(const Exchange& stage, Labels& labels, const Pixels& pixels) {
  if (stage.change_cost.is_short()) {
    exchange<true>(stage, labels, pixels);
  } else {
    exchange<false>(stage, labels, pixels);
  }
}

template <class Labels>
VG_INLINE void visit(const ReadOut& stage, Labels& labels, const Pixels& pixels) {
  const Grid& grid = stage.grid;
  const Arrivals arrivals(stage.inbox, pixels, grid.labels);
  const Offsets from = pixels.in(grid, grid.labels);
  labels.fill([&](int part) VG_LAMBDA {
    const Part costs = load(labels, grid.costs, from, part);
    if (stage.inbox.messages == nullptr) return costs;
    return costs + (arrivals.from(labels, 0, part) + arrivals.from(labels, 1, part)) +
           (arrivals.from(labels, 2, part) + arrivals.from(labels, 3, part));
  });
  const Part lowest = labels.min_all();
  const Offsets to = pixels.in(grid, stage.label_count);
  PartValues ramp;
  VG_UNROLL
  for (int i = 0; i < part_floats; ++i) ramp.values[i] = static_cast<float>(i % 4);
  labels.fill([&](int part) VG_LAMBDA {
    const Part belief = labels.part(part) - lowest;
    // Only a forbidden label has an infinite belief.
    const Part finite = min(belief * splat(1 / working_scale), splat(std::numeric_limits<float>::max()));
    store_tight(labels, stage.beliefs, to, part, stage.label_count,
                if_less(belief, splat(infinity), finite, belief));
    const Part label = ramp.pack() + splat(static_cast<float>(labels.first_label(part)));
    return if_less(splat(0), belief, splat(infinity), label);
  });
  // A faulty pixel does not forbid its padding.
  PartValues winners = unpack(min(labels.min_all(), splat(static_cast<float>(stage.label_count - 1))));
  if (!labels.leads()) return;
  for (int i = 0; i < part_pixels; ++i) {
    stage.labels[grid.pixel(pixels.x[i], pixels.y)] = static_cast<std::int32_t>(winners.at(i, 0));
  }
}

}  // namespace vergence::mrf::VG_BACKEND
VG_END_BACKEND;

#endif
