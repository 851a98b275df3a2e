// The stages of verification, and what they hand to each other. All pointers are to the context's device.
#pragma once

#include <array>
#include <cstdint>

#include "core/plane.h"
#include "core/rounding.h"
#include "features/keypoint_rows.h"
#include "vergence/verify.h"

namespace vergence::two_view {

/// Models are searched for among at most this many matches. Only the last fit sees them all.
inline constexpr int most_searched = 4096;
/// A team's sums go through this many partial sums, in one order on every device.
inline constexpr int team_size = 256;
/// Samples come in batches, which take turns to enter the leagues. Each league's best is refined.
inline constexpr int batch_size = 32;
inline constexpr int most_leagues = 32;
/// A plane's threshold, over that of the fundamental matrix that it is part of.
inline constexpr float plane_tolerance = 3;

/// The coordinates of matches: x and y in the first image, then in the second. NaNs, which fit no model, pad
/// each array to whole blocks.
struct MatchSet {
  static constexpr int block = 64;
  VG_HOST_DEVICE static int padded(int count) { return round_up(count, block); }

  std::array<float*, 4> coordinates;
  int* count;
};

/// A matrix for coordinates that are measured from a match near its inliers, so that floats suffice.
template <class T>
struct Model {
  std::array<T, 9> matrix;
  std::array<T, 4> origin;
  T extent;  ///< Roughly how far the inliers lie from there.
};

/// What a match without error adds to a score. Scores are integers, so they can be summed in any order.
inline constexpr int full_score = 256;

struct Support {
  int score;
  int inliers;
};

struct Fit {
  Model<float> model;
  Support overall;
  Support in_pool;  ///< Among the matches that samples are drawn from.
};

/// The outcome of a round. It starts as zeros.
struct Standings {
  std::array<std::uint64_t, most_leagues> best_hypotheses;  ///< See `rank_of`.
  std::array<Fit, most_leagues> fits;
};

/// Looks up the matches' points, reports faults and clears the result.
struct Gather {
  Plane<const float> a;
  Plane<const float> b;
  Plane<const std::int32_t> pairs;  ///< Null where the rows of `a` and `b` correspond.
  features::RowsInUse a_rows;
  features::RowsInUse b_rows;
  features::RowsInUse pair_rows;
  MatchSet all;
  DataFault* fault;
  std::uint8_t* inliers;
  std::int32_t* inlier_pairs;
};

/// Shuffles some of the matches, and keeps one of those that share a point.
struct Thin {
  MatchSet all;
  const DataFault* fault;
  float cell_size;
  std::array<int*, 2> cell_tables;  ///< Zeros, for each image.
  int table_size;                   ///< A power of two, with room to spare.
  std::array<int, 3>* claims;       ///< For each shuffled match, its row and its slots in those tables.
  MatchSet shuffled;
  MatchSet searched;
};

enum class Solver : std::uint8_t { four_points, seven_points, two_off_plane };

/// Scores the models of a range of samples, and refines the best.
struct Round {
  Solver solver;
  MatchSet pool;    ///< Gives the samples, and scores their models.
  MatchSet judges;  ///< Refine the best, and score them.
  float threshold;
  float least_share;  ///< Of inliers that the round can hope to find.
  float effort;       ///< How many samples of inliers alone should be drawn, on average.
  std::uint32_t key;  ///< For random numbers.
  int first_sample;   ///< A multiple of `batch_size`.
  int end_sample;
  int leagues;
  const Standings* plane;  ///< For Solver::two_off_plane.
  const Standings* before;
  Standings* after;
};

/// Pools a fundamental matrix's inliers, to look for a plane among them.
struct PoolInliers {
  MatchSet searched;
  float threshold;
  const Standings* fundamental;
  MatchSet pool;
};

/// Pools the matches off that plane if it is dominant, and otherwise none.
struct PoolParallax {
  MatchSet searched;
  float threshold;
  const Standings* fundamental;
  const Standings* plane;
  MatchSet pool;
  Standings* after;  ///< Gets the fundamental matrix, with its support in that pool.
};

/// Tests the best model against chance, fits it to all matches, and writes the result.
struct Conclude {
  TwoViewModel model;
  Gather gathered;
  MatchSet searched;
  float threshold;
  const Standings* standings;
  double* matrix;
  Tally* tally;
};

template <Device::Kind>
struct Backend {
  static void run(Context& context, const Gather& stage);
  static void run(Context& context, const Thin& stage);
  static void run(Context& context, const Round& stage);
  static void run(Context& context, const PoolInliers& stage);
  static void run(Context& context, const PoolParallax& stage);
  static void run(Context& context, const Conclude& stage);
};

}  // namespace vergence::two_view
