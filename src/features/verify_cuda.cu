// Verification on the GPU. A warp scores one model at a time, and a block does a team's work.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/device_guard.h"
#include "core/early_launch_cuda.h"
#include "core/warp_cuda.h"
#include "features/verify_math.h"

namespace vergence::two_view {
namespace gpu {
namespace {

constexpr int team_warps = team_size / warp_size;
constexpr int search_warps = 4;

struct OneWarp {
  static constexpr int size = warp_size;
  static VG_INLINE int first() { return threadIdx.x % warp_size; }
  static VG_INLINE int total(Ints values) { return sum_across(values.raw); }
};

/// Each operation ends with a barrier, after which its shared memory is free and its writes can be read.
struct OneBlock {
  template <std::size_t Size, class Add>
  VG_INLINE std::array<float, Size> sum(int count, const Add& add) const {
    std::array<Floats, Size> sums;
    VG_UNROLL
    for (int k = 0; k < Size; ++k) sums[k] = 0.0F;
    for (int i = threadIdx.x; i < count; i += team_size) add(i, sums);

    // Each warp finishes one of the sums at a time.
    float* const parts = shared_floats();
    float* const finished = parts + team_warps * team_size;
    static_assert(Size <= most_sums);
    const int warp = threadIdx.x / warp_size;
    VG_UNROLL
    for (int first = 0; first < Size; first += team_warps) {
      VG_UNROLL
      for (int k = first; k < first + team_warps; ++k) {
        if (k < Size) parts[(k - first) * team_size + threadIdx.x] = sums[k].raw;
      }
      __syncthreads();
      if (first + warp < Size) {
        float total = 0;
        VG_UNROLL
        for (int from = 0; from < team_size; from += warp_size)
          total += parts[warp * team_size + from + OneWarp::first()];
        total = sum_across(total);
        if (OneWarp::first() == 0) finished[first + warp] = total;
      }
      __syncthreads();
    }
    // The next call has a barrier before it writes these.
    std::array<float, Size> totals;
    VG_UNROLL
    for (int k = 0; k < Size; ++k) totals[k] = finished[k];
    return totals;
  }

  template <class Compute>
  VG_INLINE auto once(const Compute& compute) const {
    __shared__ decltype(compute()) result;
    if (leads()) result = compute();
    __syncthreads();
    const auto copy = result;
    __syncthreads();
    return copy;
  }

  template <class Visit>
  VG_INLINE void each(int count, const Visit& visit) const {
    for (int i = threadIdx.x; i < count; i += team_size) visit(i);
    __syncthreads();
  }

  template <class Test, class Put>
  VG_INLINE int keep(int count, const Test& test, const Put& put) const {
    __shared__ int kept_by_warp[team_warps];
    int kept = 0;
    for (int first = 0; first < count; first += team_size) {
      const int i = first + threadIdx.x;
      const bool passes = i < count && test(i);
      const unsigned lanes = __ballot_sync(whole_warp, passes);
      if (OneWarp::first() == 0) kept_by_warp[threadIdx.x / warp_size] = __popc(lanes);
      __syncthreads();
      int place = __popc(lanes & ((1U << OneWarp::first()) - 1));
      VG_UNROLL
      for (int warp = 0; warp < team_warps; ++warp) {
        if (warp == threadIdx.x / warp_size) place += kept;
        kept += kept_by_warp[warp];
      }
      if (passes) put(i, place);
      __syncthreads();
    }
    return kept;
  }

  static VG_INLINE bool leads() { return threadIdx.x == 0; }
  static VG_INLINE int fill_if_zero(int* place, int value) { return atomicCAS(place, 0, value); }
  static VG_INLINE void raise(int* place, int value) { atomicMax(place, value); }

 private:
  static constexpr int most_sums = std::tuple_size_v<NormalSums>;

  /// One array for all the sums of a kernel.
  static VG_INLINE float* shared_floats() {
    __shared__ float floats[team_warps * team_size + most_sums];
    return floats;
  }
};

/// Admitting the next kernel only now keeps the whole queue of rounds from crowding the device.
VG_INLINE void take_turn() {
  await_earlier_work();
  admit_next_kernel();
}

__global__ void __launch_bounds__(team_size) gather_kernel(const Gather stage) {
  admit_next_kernel();
  const int row = blockIdx.x * team_size + threadIdx.x;
  if (row < MatchSet::padded(stage.pair_rows.capacity) && !gather_row(stage, row))
    *stage.fault = DataFault::match;
}

template <class Stage>
__global__ void __launch_bounds__(team_size) team_kernel(const __grid_constant__ Stage stage) {
  take_turn();
  perform(OneBlock(), stage);
}

/// A warp's first `per_warp` lanes each solve a sample. That is a power of two, so they share a league.
template <class Solver>
__global__ void __launch_bounds__(search_warps* warp_size)
    search_kernel(const __grid_constant__ Round round, int per_warp) {
  take_turn();
  const Search<Solver> search(round);
  const int first = round.first_sample + (blockIdx.x * search_warps + threadIdx.x / warp_size) * per_warp;
  const int end = std::min(first + per_warp, search.end_sample());
  if (first >= end) return;
  const int sample = first + OneWarp::first();
  const auto hypotheses = search.hypotheses(sample);
  std::uint64_t best = 0;
  VG_UNROLL
  for (int solution = 0; solution < Solver::solutions; ++solution) {
    const Hypothesis& own = hypotheses[solution];
    for (unsigned lanes = __ballot_sync(whole_warp, own.is_plausible && sample < end); lanes != 0;
         lanes &= lanes - 1) {
      const int lane = __ffs(lanes) - 1;
      const auto model = transformed<float>(
          own.model, [&](Floats value) { return __shfl_sync(whole_warp, value.raw, lane); });
      best = std::max(best, rank_of(search.template score<OneWarp>(model), first + lane, solution));
    }
  }
  if (best == 0 || OneWarp::first() != 0) return;
  atomicMax(reinterpret_cast<unsigned long long*>(&round.after->best_hypotheses[league_of(round, first)]),
            best);
}

template <class Solver>
__global__ void __launch_bounds__(team_size) refine_kernel(const __grid_constant__ Round round) {
  take_turn();
  refine_league<Solver>(OneBlock(), round, blockIdx.x);
}

template <class Stage>
void launch_team(const Context& context, std::string_view name, const Stage& stage) {
  const DeviceGuard guard(context);
  launch_early(context, name, team_kernel<Stage>, 1, team_size, stage);
}

template <class Solver>
void launch_round(const Context& context, const Round& round, Solver /*solver*/) {
  const DeviceGuard guard(context);
  const int samples = round.end_sample - round.first_sample;
  // A short round is spread thin, because a warp's models wait for each other.
  const int busy_warps = 16 * multiprocessor_count(context);
  const int per_warp = std::bit_floor<unsigned>(std::clamp(samples / busy_warps, 1, batch_size));
  launch_early(context, "verify: scoring samples", search_kernel<Solver>,
               divide_up(samples, per_warp * search_warps), search_warps * warp_size, round, per_warp);
  launch_early(context, "verify: refining models", refine_kernel<Solver>, round.leagues, team_size, round);
}

void launch_gather(const Context& context, const Gather& stage) {
  const DeviceGuard guard(context);
  const int blocks = std::max(1, divide_up(stage.pair_rows.capacity, team_size));
  gather_kernel<<<blocks, team_size, 0, context.stream()>>>(stage);
  check_launch("verify: gathering points");
}

}  // namespace
}  // namespace gpu

using Cuda = Backend<Device::Kind::cuda>;

template <>
void Cuda::run(Context& context, const Gather& stage) {
  gpu::launch_gather(context, stage);
}

template <>
void Cuda::run(Context& context, const Thin& stage) {
  gpu::launch_team(context, "verify: thinning matches", stage);
}

template <>
void Cuda::run(Context& context, const Round& stage) {
  gpu::with_solver(stage.solver, [&](auto solver) { gpu::launch_round(context, stage, solver); });
}

template <>
void Cuda::run(Context& context, const PoolInliers& stage) {
  gpu::launch_team(context, "verify: pooling inliers", stage);
}

template <>
void Cuda::run(Context& context, const PoolParallax& stage) {
  gpu::launch_team(context, "verify: pooling matches off a plane", stage);
}

template <>
void Cuda::run(Context& context, const Conclude& stage) {
  gpu::launch_team(context, "verify: the last fit", stage);
}

}  // namespace vergence::two_view
