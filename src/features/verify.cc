// Checks a verification's arguments, lays out its memory and queues its stages.
#include "vergence/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

#include "core/require_memory.h"
#include "core/with_backend.h"
#include "core/zeros.h"
#include "features/verify_stages.h"
#include "vergence/error.h"

namespace vergence {
namespace two_view {
namespace {

using features::checked_rows;
using features::RowsInUse;

float threshold_of(const VerifyOptions& options) {
  return options.threshold.value_or(options.model == TwoViewModel::homography ? 3.0F : 1.0F);
}

void check(const VerifyOptions& options) {
  const auto require = [](bool holds, std::string_view name, auto value, std::string_view accepted) {
    if (!holds) throw InvalidArgument(fmt::format("verify: {} is {}, but must be {}", name, value, accepted));
  };
  require(options.model == TwoViewModel::homography || options.model == TwoViewModel::fundamental, "model",
          static_cast<int>(options.model), "homography or fundamental");
  const float threshold = threshold_of(options);
  require(threshold >= 1e-6F && threshold <= 1e6F, "threshold", threshold, "from 1e-6 to 1e6 pixels");
  require(options.confidence > 0 && options.confidence <= 1, "confidence", options.confidence,
          "above 0 and at most 1");
  require(options.max_iterations >= 1 && options.max_iterations <= 10'000'000, "max_iterations",
          options.max_iterations, "from 1 to 10000000");
}

/// Below this share of inliers, `samples` have less than one chance in a hundred to include one of them
/// alone.
float least_share(Solver solver, int samples) {
  const int sample_size = solver == Solver::four_points ? 4 : solver == Solver::seven_points ? 7 : 2;
  for (float share = 1;; share *= 0.9F) {
    double expected = samples;
    for (int i = 0; i < sample_size; ++i) expected *= share;
    if (expected <= 0.01) return share;
  }
}

/// The rounds that one solver plays.
struct Series {
  Series(Solver used, int first_round, int samples) : solver(used) {
    // Rounds grow fast, because a GPU launches them all, but stay short enough for a watchdog.
    for (int end = first_round; end < samples; end += std::min(7 * end, 1 << 19)) ends.push_back(end);
    ends.push_back(samples);
  }

  Solver solver;
  std::vector<int> ends;
};

/// For a model, then for a plane among a fundamental matrix's inliers, and then for the epipole that goes
/// with it.
struct Plan {
  explicit Plan(const VerifyOptions& options)
      : main(options.model == TwoViewModel::homography ? Solver::four_points : Solver::seven_points,
             batch_size, options.max_iterations),
        parallax(Solver::two_off_plane, 16 * batch_size, std::min(options.max_iterations, 4096)) {}

  /// One before each series, and one after each round.
  std::size_t standings() const { return 3 + main.ends.size() + plane.ends.size() + parallax.ends.size(); }

  Series main;
  Series plane{Solver::four_points, 2 * batch_size, 2 * batch_size};
  Series parallax;
};

/// One call's memory and stages.
class Verifier {
 public:
  Verifier(Context& context, const VerifyOptions& options, int capacity)
      : context_(context),
        options_(options),
        threshold_(threshold_of(options)),
        plan_(options),
        random_(options.seed),
        capacity_(capacity),
        searched_capacity_(std::min(capacity, most_searched)),
        table_size_(static_cast<int>(std::bit_ceil(4U * searched_capacity_))) {
    const std::int64_t bytes_per_match = 4 * sizeof(float) + 2 * sizeof(std::int32_t) + 1;
    require_memory(context, capacity * bytes_per_match, fmt::format("verify: a set of {} matches", capacity));
    zeros_ = allocate_zeros(
        context, plan_.standings() * sizeof(Standings) + sizeof(Counters) + 2 * sizeof(int) * table_size_);
    unused_standings_ = static_cast<Standings*>(zeros_.data());
    counters_ = reinterpret_cast<Counters*>(unused_standings_ + plan_.standings());
  }

  /// `inputs` has its points, pairs and counts filled in.
  Verification verify(Gather inputs) {
    const ImageOptions kept{Memory::result};
    Verification result{{context_, {3, 3}, kept},
                        {context_, {1, capacity_}, kept},
                        {context_, {2, capacity_}, kept},
                        RowCount(context_)};
    inputs.all = make_set(capacity_, &counters_->all);
    inputs.fault = &counters_->fault;
    inputs.inliers = result.inliers.data();
    inputs.inlier_pairs = result.indices.data();
    run(inputs);

    const MatchSet searched = make_set(searched_capacity_, &counters_->searched);
    const MatchSet pool = make_set(searched_capacity_, &counters_->pool);
    int* const tables = reinterpret_cast<int*>(counters_ + 1);
    run(Thin{inputs.all,
             inputs.fault,
             threshold_,
             {tables, tables + table_size_},
             table_size_,
             allocate<std::array<int, 3>>(searched_capacity_),
             pool,
             searched});

    const Standings* best = play(plan_.main, searched, searched, threshold_, unused_standings_++);
    if (options_.model == TwoViewModel::fundamental) best = look_past_plane(best, searched, pool);
    run(Conclude{options_.model, inputs, searched, threshold_, best, result.model.data(),
                 result.row_count.queued()});
    return result;
  }

 private:
  struct Counters {
    int all;
    int searched;
    int pool;
    DataFault fault;
  };

  template <class Stage>
  void run(const Stage& stage) {
    with_backend<Backend>(context_, [&](auto backend) { backend.run(context_, stage); });
  }

  template <class T>
  T* allocate(std::size_t count) {
    return static_cast<T*>(scratch_.emplace_back(context_.allocate(count * sizeof(T))).data());
  }

  MatchSet make_set(int capacity, int* count) {
    const std::size_t length = MatchSet::padded(capacity);
    auto* const first = allocate<float>(4 * length);
    return {{first, first + length, first + 2 * length, first + 3 * length}, count};
  }

  const Standings* play(const Series& series, const MatchSet& pool, const MatchSet& judges, float threshold,
                        const Standings* standings, const Standings* plane = nullptr) {
    const auto effort = static_cast<float>(-std::log1p(-options_.confidence));
    const auto key = static_cast<std::uint32_t>(random_());
    int first = 0;
    for (const int end : series.ends) {
      Standings* const after = unused_standings_++;
      // With few inliers, a sample that is only partly right may be refined into the model.
      const int leagues = first == 0 ? 1 : std::clamp((end - first) / 1024, 4, most_leagues);
      run(Round{series.solver, pool, judges, threshold, least_share(series.solver, end), effort, key, first,
                end, leagues, plane != nullptr ? plane : standings, standings, after});
      standings = after;
      first = end;
    }
    return standings;
  }

  /// Any epipole fits the matches on a plane, so where those are most, sampling stops before it is found.
  const Standings* look_past_plane(const Standings* best, const MatchSet& searched, const MatchSet& pool) {
    run(PoolInliers{searched, threshold_, best, pool});
    const Standings* const plane =
        play(plan_.plane, pool, pool, plane_tolerance * threshold_, unused_standings_++);
    Standings* const restart = unused_standings_++;
    run(PoolParallax{searched, threshold_, best, plane, pool, restart});
    return play(plan_.parallax, pool, searched, threshold_, restart, plane);
  }

  Context& context_;
  VerifyOptions options_;
  float threshold_;
  Plan plan_;
  std::mt19937_64 random_;
  int capacity_;
  int searched_capacity_;
  int table_size_;
  Buffer zeros_;
  std::vector<Buffer> scratch_;
  Standings* unused_standings_ = nullptr;
  Counters* counters_ = nullptr;
};

/// Without `matches`, the rows of `a` and `b` correspond.
Verification verify_points(Context& context, const KeypointsView& a, const KeypointsView& b,
                           const MatchesView* matches, const VerifyOptions& options) {
  check(options);
  Gather inputs{};
  inputs.a_rows = RowsInUse::of(context, a.row_count, a.xy.shape.height, "verify: the first points");
  inputs.b_rows = RowsInUse::of(context, b.row_count, b.xy.shape.height, "verify: the second points");
  inputs.pair_rows = matches == nullptr ? inputs.a_rows
                                        : RowsInUse::of(context, matches->row_count,
                                                        matches->indices.shape.height, "verify: the matches");
  const int capacity = inputs.pair_rows.capacity;
  const InputRows a_xy = checked_rows(context, a.xy, ElementType::f32, 2, inputs.a_rows.capacity,
                                      "verify: the first points' xy");
  const InputRows b_xy =
      checked_rows(context, b.xy, ElementType::f32, 2, matches == nullptr ? capacity : inputs.b_rows.capacity,
                   "verify: the second points' xy");
  inputs.a = a_xy.plane<float>();
  inputs.b = b_xy.plane<float>();
  std::optional<InputRows> pairs;
  if (matches != nullptr) {
    pairs = checked_rows(context, matches->indices, ElementType::i32, 2, capacity,
                         "verify: the table of the matches' indices");
    inputs.pairs = pairs->plane<std::int32_t>();
  }
  return Verifier(context, options, capacity).verify(inputs);
}

}  // namespace
}  // namespace two_view

Verification verify(Context& context, const KeypointsView& a, const KeypointsView& b,
                    const MatchesView& matches, const VerifyOptions& options) {
  return two_view::verify_points(context, a, b, &matches, options);
}

Verification verify(Context& context, const ImageView& a, const ImageView& b, const VerifyOptions& options) {
  return two_view::verify_points(context, {.xy = a}, {.xy = b}, nullptr, options);
}

}  // namespace vergence
