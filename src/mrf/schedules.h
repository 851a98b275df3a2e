// The two orders in which messages are passed. Each ends by running `read_out` on its beliefs.
#pragma once

#include <cstdint>

#include "mrf/stages.h"
#include "vergence/mrf.h"

namespace vergence::mrf {

/// `count` uninitialised values in a context's pool.
template <class T>
class Array {
 public:
  Array(Context& context, std::int64_t count) : buffer_(context.allocate(count * sizeof(T))) {}
  T* data() const { return static_cast<T*>(buffer_.data()); }

 private:
  Buffer buffer_;
};

/// A grid and its memory.
class OwnedGrid {
 public:
  /// Only the sizes of `shape` count.
  OwnedGrid(Context& context, const Grid& shape) : memory_(context, floats(shape)), grid_(shape) {
    grid_.costs = memory_.data();
    grid_.right = grid_.costs + shape.pixels() * shape.labels;
    grid_.down = grid_.right + shape.pixels();
  }

  static std::int64_t floats(const Grid& shape) { return shape.pixels() * (shape.labels + 2); }
  const Grid& grid() const { return grid_; }

 private:
  Array<float> memory_;
  Grid grid_;
};

/// The floats that a schedule allocates for a grid of this size.
std::int64_t tree_reweighted_floats(const Grid& grid);
std::int64_t multiscale_floats(const Grid& grid, const MrfOptions& options);

void solve_tree_reweighted(Context& context, const MrfOptions& options, ReadOut read_out);
void solve_multiscale(Context& context, const MrfOptions& options, ReadOut read_out);

}  // namespace vergence::mrf
