// Brute-force matching, and tables and results on the host.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <ostream>
#include <random>
#include <vector>

#include "core/function_ref.h"
#include "features/counted.h"
#include "vergence/match.h"

namespace vergence::test {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

struct Table {
  /// Of normal noise.
  Table(int row_count, int width, unsigned seed) : rows(row_count), length(width), values(rows * length) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    for (float& value : values) value = normal(random);
  }
  Table(int width, std::vector<float> all)
      : rows(static_cast<int>(all.size()) / width), length(width), values(std::move(all)) {}

  float* row(int index) { return values.data() + index * length; }
  const float* row(int index) const { return values.data() + index * length; }
  ImageView view() const { return view_of(values.data(), {length, rows}); }

  int rows;
  int length;
  std::vector<float> values;
};

struct Match {
  int row;
  int index;
  float distance;
  int second_index;
  float second_distance;

  friend bool operator==(const Match&, const Match&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Match& match) {
    return out << match.row << ": " << match.index << " at " << match.distance << ", " << match.second_index
               << " at " << match.second_distance;
  }
};
using MatchList = std::vector<Match>;

/// Also checks that the rows past the count hold zeros.
inline MatchList list_of(Context& context, const Matches& matches) {
  const std::int64_t count = matches.count(context);
  const auto indices = to_host(context, matches.indices);
  const auto distances = to_host(context, matches.distances);
  const auto second_indices = to_host(context, matches.second_indices);
  const auto second_distances = to_host(context, matches.second_distances);
  MatchList list;
  for (std::int64_t i = 0; i < indices.height(); ++i) {
    list.push_back({indices.row(i)[0], indices.row(i)[1], *distances.row(i), *second_indices.row(i),
                    *second_distances.row(i)});
  }
  EXPECT_EQ(std::count(list.begin() + count, list.end(), Match{}), indices.height() - count);
  list.resize(count);
  return list;
}

/// In the order that docs/matching.md states.
inline double squared_distance(const float* a, const float* b, int length) {
  double sums[8] = {};
  for (int i = 0; i < length; ++i) {
    const double difference = double{a[i]} - double{b[i]};
    sums[i % 8] += difference * difference;
  }
  return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

inline MatchList brute_force(const Table& a, const Table& b, const MatchOptions& options,
                             FunctionRef<bool(int, int)> admits) {
  struct Candidate {
    double squared = infinity;
    int index = -1;
  };
  std::vector<Candidate> nearest_to_b(b.rows);
  MatchList list;
  for (int i = 0; i < a.rows; ++i) {
    Candidate first;
    Candidate second;
    for (int j = 0; j < b.rows; ++j) {
      if (!admits(i, j)) continue;
      const double squared = squared_distance(a.row(i), b.row(j), a.length);
      if (squared < second.squared) second = {squared, j};
      if (squared < first.squared) std::swap(first, second);
      if (squared < nearest_to_b[j].squared) nearest_to_b[j] = {squared, i};
    }
    const Match match{i, first.index, static_cast<float>(std::sqrt(first.squared)), second.index,
                      static_cast<float>(std::sqrt(second.squared))};
    if (first.index >= 0 && (!options.ratio || match.distance < *options.ratio * match.second_distance))
      list.push_back(match);
  }
  if (options.cross_check)
    std::erase_if(list, [&](const Match& match) { return nearest_to_b[match.index].index != match.row; });
  return list;
}

inline MatchList brute_force(const Table& a, const Table& b, const MatchOptions& options) {
  return brute_force(a, b, options, [](int, int) { return true; });
}

}  // namespace vergence::test
