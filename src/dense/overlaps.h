// What the sparse points say about each view, and about each pair of views.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/sparse_model.h"
#include "vergence/mvs.h"

namespace vergence::reconstruction {

/// How a view relates to another one.
struct Overlap {
  int view = 0;
  /// From the view to the other, in the view's own frame.
  std::array<double, 3> baseline{};
  /// Points that both see.
  int shared = 0;
  /// Those of them that the two see from at least the least angle apart.
  int triangulated = 0;
  /// The sum of their `point_merit`.
  double merit = 0;

  double distance() const;
};

class Overlaps {
 public:
  /// The model must outlive it.
  explicit Overlaps(const io::SparseModel& model);

  /// With each of `others` but the view itself, in their order. A view with very many points uses a sample.
  std::vector<Overlap> of(int view, std::span<const int> others, double least_degrees = 0) const;

  /// Wide enough for nearly all of the view's points. None if it has no point before it.
  std::optional<DepthRange> depth_range(int view) const;

  /// Up to `most` of `others` that share points with the view, most first. Failing any, the nearest.
  std::vector<int> neighbours(int view, std::span<const int> others, int most) const;

 private:
  const io::SparseModel& model_;
  std::vector<std::array<double, 3>> centres_;
  std::vector<std::vector<std::uint32_t>> points_seen_;
};

}  // namespace vergence::reconstruction
