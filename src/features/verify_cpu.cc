// Verification on the CPU. Threads share a round's samples, and one thread does a team's work.
#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <utility>

#include "core/interruption.h"
#include "core/parallel_for.h"
#include "features/verify_stages.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "features/verify_cpu.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "features/verify_math.h"

VG_BEGIN_BACKEND;
namespace vergence::two_view::VG_BACKEND {

struct OneVector {
  static constexpr int size = Floats::size;
  static VG_INLINE int first() { return 0; }
  static VG_INLINE int total(Ints values) { return hn::GetLane(hn::SumOfLanes(Ints::Tag(), values.raw)); }
};

class OneThread {
 public:
  explicit OneThread(const Context& context) : context_(context) {}

  /// In the GPU's order: each thread's terms, then the warps lane by lane, and then the lanes in pairs.
  template <std::size_t Size, class Add>
  VG_INLINE std::array<float, Size> sum(int count, const Add& add) const {
    constexpr int warp_size = 32;
    if (count > most_searched) stop_if_asked(context_);
    std::array<std::array<float, warp_size>, Size> lanes{};
    for (int thread = 0; thread < std::min(count, team_size); thread += Floats::size) {
      std::array<Floats, Size> sums;
      VG_UNROLL
      for (std::size_t k = 0; k < Size; ++k) sums[k] = 0.0F;
      for (int i = thread; i < count; i += team_size) add(i, sums);
      VG_UNROLL
      for (std::size_t k = 0; k < Size; ++k) {
        float* lane = &lanes[k][thread % warp_size];
        (Floats::load(lane) + sums[k]).store(lane);
      }
    }
    std::array<float, Size> totals;
    for (std::size_t k = 0; k < Size; ++k) totals[k] = sum_in_pairs(lanes[k]);
    return totals;
  }

  template <class Compute>
  VG_INLINE auto once(const Compute& compute) const {
    return compute();
  }

  template <class Visit>
  VG_INLINE void each(int count, const Visit& visit) const {
    for (int i = 0; i < count; ++i) visit(i);
  }

  template <class Test, class Put>
  VG_INLINE int keep(int count, const Test& test, const Put& put) const {
    int kept = 0;
    for (int i = 0; i < count; i += Floats::size) {
      for (unsigned lanes = set_lanes(test(i)); lanes != 0; lanes &= lanes - 1)
        put(i + std::countr_zero(lanes), kept++);
    }
    return kept;
  }

  static bool leads() { return true; }
  static int fill_if_zero(int* place, int value) {
    return *place != 0 ? *place : std::exchange(*place, value);
  }
  static void raise(int* place, int value) { *place = std::max(*place, value); }

 private:
  template <std::size_t Size>
  static VG_INLINE float sum_in_pairs(const std::array<float, Size>& values) {
    if constexpr (Size == 1) {
      return values[0];
    } else {
      std::array<float, Size / 2> halved;
      for (std::size_t i = 0; i < Size / 2; ++i) halved[i] = values[2 * i] + values[2 * i + 1];
      return sum_in_pairs(halved);
    }
  }

  const Context& context_;
};

/// The best rank among the samples from `first` to before `end`.
template <class Solver>
std::uint64_t best_of_batch(const Search<Solver>& search, int first, int end) {
  using Stored = std::array<float, Floats::size>;
  std::uint64_t best = 0;
  for (; first < end; first += Floats::size) {
    const auto hypotheses = search.hypotheses(Ints::indices() + first);
    for (int solution = 0; solution < Solver::solutions; ++solution) {
      const auto models = transformed<Stored>(hypotheses[solution].model,
                                              [](Floats values) VG_LAMBDA { return lanes_of(values); });
      for (unsigned lanes = set_lanes(hypotheses[solution].is_plausible); lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        if (first + lane >= end) break;
        const auto model =
            transformed<float>(models, [&](const Stored& values) VG_LAMBDA { return values[lane]; });
        best = std::max(best, rank_of(search.template score<OneVector>(model), first + lane, solution));
      }
    }
  }
  return best;
}

template <class Solver>
void play(const Context& context, const Round& round, Solver /*solver*/) {
  const Search<Solver> search(round);
  const int end = search.end_sample();
  std::mutex mutex;
  const auto search_batches = [&](std::int64_t first_batch, std::int64_t end_batch) HWY_ATTR {
    std::array<std::uint64_t, most_leagues> ranks{};
    for (auto batch = static_cast<int>(first_batch); batch < end_batch; ++batch) {
      if (batch % 256 == 255) stop_if_asked(context);
      const int first = round.first_sample + batch * batch_size;
      std::uint64_t& rank = ranks[league_of(round, first)];
      rank = std::max(rank, best_of_batch(search, first, std::min(first + batch_size, end)));
    }
    const std::scoped_lock lock(mutex);
    auto& best = round.after->best_hypotheses;
    for (int league = 0; league < most_leagues; ++league)
      best[league] = std::max(best[league], ranks[league]);
  };
  if (end > round.first_sample)
    parallel_for(context, divide_up(end - round.first_sample, batch_size), search_batches, 32);
  for (int league = 0; league < round.leagues; ++league)
    refine_league<Solver>(OneThread(context), round, league);
}

void run_gather(const Context& context, const Gather& stage) {
  const auto gather_rows = [&](std::int64_t begin, std::int64_t end) HWY_ATTR {
    const Gather local = stage;  // The stores to bytes could otherwise change it.
    bool is_sound = true;
    for (auto row = static_cast<int>(begin); row < end; ++row) is_sound &= gather_row(local, row);
    if (!is_sound) std::atomic_ref(*stage.fault).store(DataFault::match);
  };
  parallel_for(context, MatchSet::padded(stage.pair_rows.capacity), gather_rows, 1 << 15);
}

void run_round(const Context& context, const Round& stage) {
  with_solver(stage.solver, [&](auto solver) HWY_ATTR { play(context, stage, solver); });
}

void run_thin(const Context& context, const Thin& stage) { perform(OneThread(context), stage); }
void run_pool_inliers(const Context& context, const PoolInliers& stage) {
  perform(OneThread(context), stage);
}
void run_pool_parallax(const Context& context, const PoolParallax& stage) {
  perform(OneThread(context), stage);
}
void run_conclude(const Context& context, const Conclude& stage) { perform(OneThread(context), stage); }

}  // namespace vergence::two_view::VG_BACKEND
VG_END_BACKEND;

#if HWY_ONCE
namespace vergence::two_view {

using Cpu = Backend<Device::Kind::cpu>;

HWY_EXPORT(run_gather);
template <>
void Cpu::run(Context& context, const Gather& stage) {
  HWY_DYNAMIC_DISPATCH(run_gather)(context, stage);
}

HWY_EXPORT(run_thin);
template <>
void Cpu::run(Context& context, const Thin& stage) {
  HWY_DYNAMIC_DISPATCH(run_thin)(context, stage);
}

HWY_EXPORT(run_round);
template <>
void Cpu::run(Context& context, const Round& stage) {
  HWY_DYNAMIC_DISPATCH(run_round)(context, stage);
}

HWY_EXPORT(run_pool_inliers);
template <>
void Cpu::run(Context& context, const PoolInliers& stage) {
  HWY_DYNAMIC_DISPATCH(run_pool_inliers)(context, stage);
}

HWY_EXPORT(run_pool_parallax);
template <>
void Cpu::run(Context& context, const PoolParallax& stage) {
  HWY_DYNAMIC_DISPATCH(run_pool_parallax)(context, stage);
}

HWY_EXPORT(run_conclude);
template <>
void Cpu::run(Context& context, const Conclude& stage) {
  HWY_DYNAMIC_DISPATCH(run_conclude)(context, stage);
}

}  // namespace vergence::two_view
#endif
