// What each stage of verification does. two_view_fit_math.h describes the teams that they run on.
#if defined(VERGENCE_FEATURES_VERIFY_MATH_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef VERGENCE_FEATURES_VERIFY_MATH_H_
#undef VERGENCE_FEATURES_VERIFY_MATH_H_
#else
#define VERGENCE_FEATURES_VERIFY_MATH_H_
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "features/two_view_fit_math.h"
#include "features/two_view_solvers_math.h"

VG_BEGIN_BACKEND;
namespace vergence::two_view::VG_BACKEND {

inline constexpr float no_point = std::numeric_limits<float>::quiet_NaN();

VG_INLINE std::array<int, 2> pair_of(const Gather& stage, int row) {
  if (stage.pairs.data == nullptr) return {row, row};
  return {stage.pairs.row(row)[0], stage.pairs.row(row)[1]};
}

/// For each row up to the padded capacity. Gives whether it is sound.
VG_INLINE bool gather_row(const Gather& stage, int row) {
  const int count = stage.pair_rows.count();
  if (row == 0) *stage.all.count = count;
  if (row < stage.pair_rows.capacity) {
    stage.inliers[row] = 0;
    stage.inlier_pairs[2 * row] = 0;
    stage.inlier_pairs[2 * row + 1] = 0;
  }
  std::array<float, 4> match{no_point, no_point, no_point, no_point};
  if (row < count) {
    const auto [i, j] = pair_of(stage, row);
    if (i >= 0 && i < stage.a_rows.count() && j >= 0 && j < stage.b_rows.count()) {
      match = {stage.a.row(i)[0], stage.a.row(i)[1], stage.b.row(j)[0], stage.b.row(j)[1]};
    }
  }
  bool is_finite = true;
  VG_UNROLL
  for (int axis = 0; axis < 4; ++axis) {
    stage.all.coordinates[axis][row] = match[axis];
    is_finite &= std::abs(match[axis]) <= std::numeric_limits<float>::max();
  }
  return is_finite || row >= count;
}

VG_INLINE void copy_match(const MatchSet& from, int row, const MatchSet& to, int place) {
  VG_UNROLL
  for (int axis = 0; axis < 4; ++axis) to.coordinates[axis][place] = from.coordinates[axis][row];
}

/// Copies those of the first `count` matches that pass `test`, in order.
template <class Team, class Test>
VG_INLINE void filter(const Team& team, const MatchSet& from, int count, const MatchSet& to,
                      const Test& test) {
  const int kept = team.keep(
      count, [&](int i) VG_LAMBDA { return test(load_match(from, i)); },
      [&](int i, int place) VG_LAMBDA { copy_match(from, i, to, place); });
  if (team.leads()) *to.count = kept;
  team.each(MatchSet::padded(kept) - kept, [&](int i) VG_LAMBDA {
    VG_UNROLL
    for (int axis = 0; axis < 4; ++axis) to.coordinates[axis][kept + i] = no_point;
  });
}

VG_INLINE Mask is_present(const Match& match) { return magnitude(match[0]) > -1.0F; }

/// Steps of this length, near the golden section of `count`, visit every row and spread evenly from the
/// start.
VG_INLINE int shuffling_stride(int count) {
  for (auto stride = static_cast<int>(count * 0.6180339887) + 1;; ++stride) {
    int divisor = stride;
    for (int rest = count; rest != 0;) {
      const int next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    if (divisor == 1) return stride;
  }
}

/// A hash table of the first row in each cell of one image. The order of the claims does not matter.
class CellOwners {
 public:
  VG_INLINE CellOwners(const Thin& stage, int image)
      : x_(stage.all.coordinates[2 * image]),
        y_(stage.all.coordinates[2 * image + 1]),
        table_(stage.cell_tables[image]),
        last_slot_(stage.table_size - 1),
        per_pixel_(1 / stage.cell_size) {}

  /// Gives the slot of the row's cell.
  template <class Team>
  VG_INLINE int claim(const Team& team, int row) const {
    const int column = cell_of(x_[row]);
    const int line = cell_of(y_[row]);
    const std::uint32_t hash = (column * 0x7FEB352DU ^ line * 0x846CA68BU) * 0x9E3779B9U;
    for (int slot = static_cast<int>(hash >> 16) & last_slot_;; slot = (slot + 1) & last_slot_) {
      const int rival = team.fill_if_zero(table_ + slot, mirrored(row));
      if (rival == 0) return slot;
      if (cell_of(x_[mirrored(rival)]) == column && cell_of(y_[mirrored(rival)]) == line) {
        team.raise(table_ + slot, mirrored(row));
        return slot;
      }
    }
  }

  VG_INLINE int owner_of(int slot) const { return mirrored(table_[slot]); }

 private:
  /// Makes the first row the greatest entry and none of them 0, and undoes itself.
  static VG_INLINE int mirrored(int row) { return static_cast<int>(features::most_rows) - row; }
  VG_INLINE int cell_of(float value) const {
    return static_cast<int>(std::floor(std::clamp(value * per_pixel_, -2e9F, 2e9F)));
  }

  const float* x_;
  const float* y_;
  int* table_;
  int last_slot_;
  float per_pixel_;
};

/// A point that is matched many times would support any model that squeezes an image onto it, or that puts an
/// epipole there. So it gets one vote.
template <class Team>
VG_ROUTINE void perform(const Team& team, const Thin& stage) {
  const int count = *stage.all.count;
  if (count == 0 || *stage.fault != DataFault::none) return;
  const int taken = std::min(count, int{most_searched});
  const std::int64_t stride = shuffling_stride(count);
  const CellOwners in_a(stage, 0);
  const CellOwners in_b(stage, 1);
  team.each(taken, [&](int i) VG_LAMBDA {
    const auto row = static_cast<int>(i * stride % count);
    copy_match(stage.all, row, stage.shuffled, i);
    stage.claims[i] = {row, in_a.claim(team, row), in_b.claim(team, row)};
  });
  team.each(MatchSet::padded(taken), [&](int i) VG_LAMBDA {
    if (i < taken) {
      const auto [row, a_slot, b_slot] = stage.claims[i];
      if (in_a.owner_of(a_slot) == row && in_b.owner_of(b_slot) == row) return;
    }
    VG_UNROLL
    for (int axis = 0; axis < 4; ++axis) stage.shuffled.coordinates[axis][i] = no_point;
  });
  filter(team, stage.shuffled, taken, stage.searched,
         [](const Match& match) VG_LAMBDA { return is_present(match); });
}

VG_INLINE const Fit& leader_of(const Standings& standings) {
  int leader = 0;
  for (int i = 0, most = 0; i < most_leagues; ++i) {
    const int score = standings.fits[i].overall.score;
    if (score > most) leader = i;
    most = std::max(most, score);
  }
  return standings.fits[leader];
}

/// Orders hypotheses by their scores, and then prefers the earlier.
VG_INLINE std::uint64_t rank_of(int score, int sample, int solution) {
  return score == 0
             ? 0
             : static_cast<std::uint64_t>(score) << 32 | ~static_cast<std::uint32_t>(4 * sample + solution);
}

VG_INLINE int league_of(const Round& round, int sample) { return sample / batch_size % round.leagues; }

/// A round's search. It depends on earlier rounds alone, so its samples can be taken in any order.
template <class Solver>
class Search {
 public:
  using Geometry = typename Solver::Geometry;

  explicit VG_INLINE Search(const Round& round)
      : round_(round),
        count_(*round.pool.count),
        to_beat_(leader_of(*round.before).in_pool),
        plane_(leader_of(*round.plane).model) {}

  /// Where the round stops, which may be before it starts.
  VG_INLINE int end_sample() const {
    if (count_ <= Solver::size) return 0;
    const int inliers = std::max(to_beat_.inliers, Solver::size + 1);
    float needed = round_.effort;
    VG_UNROLL
    for (int i = 0; i < Solver::size; ++i)
      needed *= static_cast<float>(count_ - i) / static_cast<float>(inliers - i);
    return static_cast<int>(
        std::min(std::max(needed, float{batch_size}), static_cast<float>(round_.end_sample)));
  }

  VG_INLINE std::array<Hypothesis, Solver::solutions> hypotheses(Ints sample) const {
    return Solver::solve(draw_sample<Solver::size>(round_.pool, count_, sample, round_.key), plane_,
                         round_.threshold);
  }

  /// Stops as soon as the matches so far make the model hopeless. `Group` shares them out among its lanes.
  template <class Group>
  VG_INLINE int score(const Model<float>& model) const {
    const Gauge<Geometry> gauge(model, round_.threshold);
    // A minimal sample's noise costs its model up to about half of the score that refinement gives it.
    const float hoped_share = std::max(round_.least_share, static_cast<float>(to_beat_.score) /
                                                               static_cast<float>(full_score * count_)) /
                              2;
    const int all = MatchSet::padded(count_);
    Ints scores = 0;
    for (int begin = 0, end = MatchSet::block;; begin = end, end = std::min(2 * end, all)) {
      for (int i = begin + Group::first(); i < end; i += Group::size) {
        scores = scores + score_for(gauge.closeness(load_match(round_.pool, i)));
      }
      const int total = Group::total(scores);
      if (end == all) return total;
      const float hoped = hoped_share * static_cast<float>(end);
      const float shortfall = hoped - static_cast<float>(total) / full_score;
      if (shortfall > 0 && shortfall * shortfall > 3 * hoped) return total;
    }
  }

 private:
  const Round& round_;
  int count_;
  Support to_beat_;
  const Model<float>& plane_;
};

VG_INLINE std::array<float, Floats::size> lanes_of(Floats values) {
  std::array<float, Floats::size> lanes;
  values.store(lanes.data());
  return lanes;
}

/// Ends a round for one league: refines its best hypothesis, and enters that or the earlier leader.
template <class Solver, class Team>
VG_ROUTINE void refine_league(const Team& team, const Round& round, int league) {
  using Geometry = typename Solver::Geometry;
  Fit best = leader_of(*round.before);
  const std::uint64_t rank = round.after->best_hypotheses[league];
  // Any start is worth a try while samples of inliers alone are too rare to count on.
  const bool is_desperate = static_cast<float>(best.in_pool.inliers) <
                            2 * round.least_share * static_cast<float>(*round.pool.count);
  if (static_cast<int>(rank >> 32) > (is_desperate ? 0 : best.in_pool.score / 3)) {
    const auto number = static_cast<int>(~static_cast<std::uint32_t>(rank));
    const auto hypotheses = Search<Solver>(round).hypotheses(number / 4);
    const Model<float> start = transformed<float>(hypotheses[number % 4].model,
                                                  [](Floats value) VG_LAMBDA { return lanes_of(value)[0]; });
    const Fit fit = optimised<Geometry>(team, start, round.judges, round.threshold);
    if (fit.overall.score > best.overall.score) {
      best = {fit.model, fit.overall, support_of<Geometry>(team, fit.model, round.pool, round.threshold)};
    }
  }
  if (team.leads()) round.after->fits[league] = best;
}

template <class Team>
VG_ROUTINE void perform(const Team& team, const PoolInliers& stage) {
  const Gauge<Fundamental> gauge(leader_of(*stage.fundamental).model, stage.threshold);
  // These suffice to find a dominant plane.
  const int count = std::min(*stage.searched.count, MatchSet::padded(1024));
  filter(team, stage.searched, count, stage.pool,
         [&](const Match& match) VG_LAMBDA { return gauge.accepts(match); });
}

template <class Team>
VG_ROUTINE void perform(const Team& team, const PoolParallax& stage) {
  const Fit& plane = leader_of(*stage.plane);
  const bool is_dominant =
      team.once([&]() VG_LAMBDA { return 2 * plane.overall.inliers > *stage.pool.count; });
  const Gauge<Homography> gauge(plane.model, plane_tolerance * stage.threshold);
  filter(team, stage.searched, is_dominant ? *stage.searched.count : 0, stage.pool,
         [&](const Match& match)
             VG_LAMBDA { return both(is_present(match), opposite(gauge.accepts(match))); });
  Fit fit = leader_of(*stage.fundamental);
  fit.in_pool = support_of<Fundamental>(team, fit.model, stage.pool, stage.threshold);
  if (team.leads()) stage.after->fits[0] = fit;
}

VG_INLINE DataFault first_fault(const Gather& stage) {
  if (stage.a_rows.fault() != DataFault::none) return stage.a_rows.fault();
  if (stage.b_rows.fault() != DataFault::none) return stage.b_rows.fault();
  return stage.pair_rows.fault() != DataFault::none ? stage.pair_rows.fault() : *stage.fault;
}

template <class Geometry>
VG_ROUTINE Matrix<double> published(const Model<float>& model) {
  const auto [matrix, origin, extent] = converted<double>(model);
  return Geometry::normalised(
      Geometry::moved(Geometry::tidied(matrix, extent), {-origin[0], -origin[1], -origin[2], -origin[3]}));
}

template <class Geometry, class Team>
VG_ROUTINE void conclude(const Team& team, const Conclude& stage) {
  const Gather& gathered = stage.gathered;
  const Fit& fit = leader_of(*stage.standings);
  const DataFault fault = first_fault(gathered);
  bool is_found = fault == DataFault::none && fit.overall.inliers > Geometry::fewest_matches;
  if (is_found) {
    const double chance = chance_of_fitting<Geometry>(team, fit.model, stage.searched, stage.threshold);
    is_found = team.once([&]() VG_LAMBDA {
      return beats_chance(*stage.searched.count, fit.overall.inliers, Geometry::fewest_matches, chance);
    });
  }
  Model<float> model = fit.model;
  int inliers = 0;
  if (is_found) {
    const Model<float> last = polished<Geometry>(team, model, gathered.all, stage.threshold);
    // It may give up a little of the score for accuracy, but more shows that it has diverged.
    const int score = support_of<Geometry>(team, last, stage.searched, stage.threshold).score;
    if (4 * score > 3 * fit.overall.score) model = last;
    const Gauge<Geometry> gauge(model, stage.threshold);
    inliers = team.keep(
        *gathered.all.count, [&](int i) VG_LAMBDA { return gauge.accepts(load_match(gathered.all, i)); },
        [&](int row, int place) VG_LAMBDA {
          const auto [i, j] = pair_of(gathered, row);
          gathered.inliers[row] = 1;
          gathered.inlier_pairs[2 * place] = i;
          gathered.inlier_pairs[2 * place + 1] = j;
        });
  }
  if (!team.leads()) return;
  const Matrix<double> matrix = is_found ? published<Geometry>(model) : Matrix<double>{};
  for (int i = 0; i < 9; ++i) stage.matrix[i] = matrix[i];
  *stage.tally = {inliers, fault};
}

template <class Team>
VG_ROUTINE void perform(const Team& team, const Conclude& stage) {
  if (stage.model == TwoViewModel::homography) return conclude<Homography>(team, stage);
  conclude<Fundamental>(team, stage);
}

}  // namespace vergence::two_view::VG_BACKEND
VG_END_BACKEND;

#endif
