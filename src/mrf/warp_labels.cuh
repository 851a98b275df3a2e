// The GPU's label vectors, and the choice between them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/warp_cuda.h"
#include "mrf/change_cost.h"
#include "mrf/stored_labels_math.h"

namespace vergence::mrf::gpu {

using vergence::gpu::least_across;
using vergence::gpu::warp_size;
using vergence::gpu::whole_warp;

/// `Size` neighbouring threads of a warp. All the teams of a warp must work in step.
template <int Size>
struct WarpTeam {
  static constexpr int size = Size;
  VG_INLINE static int rank() { return static_cast<int>(threadIdx.x % Size); }
  VG_INLINE static void sync() { __syncwarp(); }

  VG_INLINE static Part least(Part part) { return splat(least_across<Size>(least_of_four(part).a)); }
};

/// Up to 128 labels in registers, four to a thread. StoredLabels describes the interface.
template <int Threads>
class RegisterLabels {
 public:
  using Team = WarpTeam<Threads>;
  static constexpr int most_labels = 4 * Threads;

  struct Row {
    Part values;
    VG_INLINE Part get(int /*part*/) const { return values; }
    VG_INLINE void set(int /*part*/, Part part) { values = part; }
  };

  static constexpr int scratch_floats(int /*labels*/, int /*rows*/) { return 0; }

  /// A team without a pixel has 0 labels: it touches no volume, but takes part in the warp's shuffles.
  VG_INLINE RegisterLabels(float* /*scratch*/, int labels) : holds_(first_label(0) < labels) {}

  VG_INLINE static constexpr int parts() { return 1; }
  VG_INLINE static int first_label(int /*part*/) { return 4 * Team::rank(); }
  VG_INLINE bool holds(int /*part*/) const { return holds_; }
  VG_INLINE bool leads() const { return holds_ && Team::rank() == 0; }
  VG_INLINE Row row(int /*index*/) const { return {}; }

  template <class Value>
  VG_INLINE void fill(const Value& value) {
    const Part values = value(0);
    values_ = holds_ ? values : splat(infinity);
  }
  template <class Value>
  VG_INLINE void replace(const Value& value) {
    fill(value);
  }

  VG_INLINE Part min_all() const { return Team::least(values_); }
  VG_INLINE Part part(int /*part*/) const { return values_; }

  VG_INLINE Part below(int /*part*/, int distance) const {
    const auto [a, b, c, d] = values_;
    if (distance == 1) return {from(-1, d), a, b, c};
    if (distance == 2) return {from(-1, c), from(-1, d), a, b};
    return from(-(distance / 4), values_);
  }
  VG_INLINE Part above(int /*part*/, int distance) const {
    const auto [a, b, c, d] = values_;
    if (distance == 1) return {b, c, d, from(1, a)};
    if (distance == 2) return {c, d, from(1, a), from(1, b)};
    return from(distance / 4, values_);
  }

 private:
  /// `value` as the thread `offset` ranks higher has it.
  VG_INLINE static float from(int offset, float value) {
    if constexpr (Threads == 1) {
      return infinity;
    } else {
      const int source = Team::rank() + offset;
      const float theirs = __shfl_sync(whole_warp, value, source & (Threads - 1), Threads);
      return source >= 0 && source < Threads ? theirs : infinity;
    }
  }
  VG_INLINE static Part from(int offset, Part part) {
    return {from(offset, part.a), from(offset, part.b), from(offset, part.c), from(offset, part.d)};
  }

  Part values_{};
  bool holds_;
};

/// Any number of labels. Its block is one warp, which always has a pixel.
using SharedLabels = StoredLabels<WarpTeam<warp_size>>;

template <class Labels>
inline constexpr bool is_shared = std::is_same_v<Labels, SharedLabels>;

template <class Labels>
inline constexpr int team_size = is_shared<Labels> ? warp_size : Labels::most_labels / 4;

/// The label vector of the calling thread's team.
template <class Labels>
VG_INLINE Labels make_labels(int labels, bool has_pixel) {
  extern __shared__ float4 label_scratch[];
  return Labels(reinterpret_cast<float*>(label_scratch), has_pixel ? labels : 0);
}

/// Calls `launch(std::type_identity<Labels>())` with the smallest vector that holds `labels`.
template <int Threads = 1, class Launch>
void with_label_vector(int labels, const Launch& launch) {
  if constexpr (Threads > warp_size) {
    launch(std::type_identity<SharedLabels>());
  } else if (labels <= 4 * Threads) {
    launch(std::type_identity<RegisterLabels<Threads>>());
  } else {
    with_label_vector<2 * Threads>(labels, launch);
  }
}

/// How many messages one kernel may send, so that even a small GPU is done in a fraction of a second.
inline std::int64_t messages_per_launch(int labels, const ChangeCost& cost) {
  constexpr std::int64_t label_steps = std::int64_t{1} << 33;
  constexpr int overhead_steps = 8;
  return label_steps / labels / (overhead_steps + (cost.searched ? ChangeCost::most_steps : cost.steps));
}

}  // namespace vergence::mrf::gpu
