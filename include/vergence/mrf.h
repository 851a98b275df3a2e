#pragma once

#include <cstdint>
#include <utility>

#include "vergence/context.h"
#include "vergence/image.h"

namespace vergence {

/// What an edge costs, in units of its weight, when its pixels have different labels a and b.
enum class Smoothness : std::uint8_t {
  potts,      ///< 1
  linear,     ///< min(|a - b|, truncate)
  quadratic,  ///< min((a - b)^2, truncate)
};

enum class MrfSchedule : std::uint8_t {
  tree_reweighted,  ///< Sweeps along all rows and all columns. It ends near the optimum.
  multiscale,       ///< Classic belief propagation, from coarse to fine. It is quick and rough.
};

struct MrfOptions {
  Smoothness smoothness = Smoothness::linear;
  /// 0 or more. It may be fractional or infinite, and Potts does not use it.
  float truncate = 2;
  MrfSchedule schedule = MrfSchedule::tree_reweighted;
  /// For `tree_reweighted`: how often the rows and then the columns are swept; 1 or more.
  int iterations = 200;
  /// For `multiscale`: how often each pixel sends its messages on each level; 1 or more.
  int loops = 5;
  /// For `multiscale`: how often the grid is halved; 0 or more. Halving stops at one pixel.
  int depth = 4;
};

/// A solution, on the device of the context that found it.
///
/// The functions that take that context wait for its stream, and throw InvalidArgument if the costs or
/// weights held a value that is not accepted.
class MrfResult {
 public:
  /// H x W: the first label of least belief.
  const Image<std::int32_t>& labels(Context& context) const;
  /// H x W x labels: a label's cost plus its four messages, less the pixel's least such sum.
  const Image<float>& beliefs(Context& context) const;
  /// The costs of the labels and of all edges, summed in double precision.
  double energy(Context& context) const;

  /// The same images without the wait and the check, for further work on the stream. After bad input they
  /// mean nothing, but labels are in range and no belief is NaN.
  const Image<std::int32_t>& queued_labels() const { return labels_; }
  const Image<float>& queued_beliefs() const { return beliefs_; }
  /// Or for keeping. Afterwards the result holds an empty image in its place.
  Image<std::int32_t> take_labels() { return std::move(labels_); }
  Image<float> take_beliefs() { return std::move(beliefs_); }

 private:
  friend MrfResult solve_mrf(Context& context, ImageView costs, ImageView right, ImageView down,
                             const MrfOptions& options);
  MrfResult(Image<std::int32_t> labels, Image<float> beliefs, Buffer summary)
      : labels_(std::move(labels)), beliefs_(std::move(beliefs)), summary_(std::move(summary)) {}

  Image<std::int32_t> labels_;
  Image<float> beliefs_;
  Buffer summary_;
};

/// Labels a 4-connected grid so that the costs of its pixels and edges have a low sum.
///
/// `costs` is H x W with a channel for each of 2 to 1,024 labels; +inf forbids a label. `right` and `down`
/// are H x W, and weigh each pixel's edge to the right and below; the last column of `right` and the last
/// row of `down` are ignored. All are f32, in any layout, on the host or on the context's device.
MrfResult solve_mrf(Context& context, ImageView costs, ImageView right, ImageView down,
                    const MrfOptions& options = {});

}  // namespace vergence
