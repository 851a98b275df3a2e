#include "mrf/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>

#include "core/parallel_for.h"
#include "core/rows.h"
#include "core/view_checks.h"
#include "vergence/error.h"

namespace vergence::mrf {
namespace {

void check_at_least(int value, int least, std::string_view name) {
  if (value < least) {
    throw InvalidArgument(fmt::format("solve_mrf: {} is {}, but must be {} or more", name, value, least));
  }
}

void check_floats(const Context& context, const ImageView& view, std::string_view name) {
  check_view(context, view, name);
  if (view.type != ElementType::f32) {
    throw InvalidType(fmt::format("{} has elements of {}, but must have f32", name, to_string(view.type)));
  }
  if (view.shape.batch != 1) {
    throw InvalidArgument(
        fmt::format("{} is a batch of {}, but must be a single grid", name, view.shape.batch));
  }
}

void check_weights(const Context& context, const ImageView& weights, const Shape& costs,
                   std::string_view name) {
  check_floats(context, weights, name);
  const Shape wanted{costs.width, costs.height};
  if (weights.shape != wanted) {
    throw InvalidArgument(fmt::format("{} is {}, but must be {}, a weight for each pixel of costs", name,
                                      to_string(weights.shape), to_string(wanted)));
  }
}

/// Plain rows of a view on the host, repacked into `spare` if need be; no data for a view on a GPU.
Plane<const float> host_plane(Context& context, const ImageView& view, AnyImage& spare) {
  if (view.device.is_cuda()) {
    return {.width = static_cast<int>(view.shape.width), .height = static_cast<int>(view.shape.height)};
  }
  if (has_plain_rows(view)) return plane_of<const float>(view);
  spare = clone(context, view, {.memory = Memory::host});
  return plane_of<const float>(spare.view());
}

Fault first_fault(const Problem& problem, int begin, int end) {
  for (int y = begin; y < end; ++y) {
    for (int x = 0; x < problem.width(); ++x) {
      if (const Fault fault = find_fault(problem, x, y)) return fault;
    }
  }
  return {};
}

}  // namespace

void check_options(const MrfOptions& options) {
  if (options.smoothness > Smoothness::quadratic) {
    throw InvalidArgument(fmt::format("solve_mrf: smoothness is {}, but must be potts, linear or quadratic",
                                      static_cast<int>(options.smoothness)));
  }
  if (options.schedule > MrfSchedule::multiscale) {
    throw InvalidArgument(fmt::format("solve_mrf: schedule is {}, but must be tree_reweighted or multiscale",
                                      static_cast<int>(options.schedule)));
  }
  if (std::isnan(options.truncate) || options.truncate < 0) {
    throw InvalidArgument(fmt::format("solve_mrf: truncate is {}, but must be 0 or more", options.truncate));
  }
  check_at_least(options.iterations, 1, "iterations");
  check_at_least(options.loops, 1, "loops");
  check_at_least(options.depth, 0, "depth");
}

void check_views(const Context& context, const ImageView& costs, const ImageView& right,
                 const ImageView& down) {
  check_floats(context, costs, "solve_mrf: costs");
  const Shape& shape = costs.shape;
  if (shape.channels < 2 || shape.channels > most_labels) {
    throw InvalidArgument(fmt::format("solve_mrf: the number of labels is {}, but must be from 2 to {}",
                                      shape.channels, most_labels));
  }
  constexpr int longest_side = std::numeric_limits<int>::max();
  if (std::min(shape.width, shape.height) < 1 || std::max(shape.width, shape.height) > longest_side) {
    throw InvalidArgument(fmt::format("solve_mrf: the grid is {}x{}, but each side must be from 1 to {}",
                                      shape.width, shape.height, longest_side));
  }
  check_weights(context, right, shape, "solve_mrf: right");
  check_weights(context, down, shape, "solve_mrf: down");
}

void check_host_values(Context& context, const ImageView& costs, const ImageView& right,
                       const ImageView& down) {
  if (costs.device.is_cuda() && right.device.is_cuda() && down.device.is_cuda()) return;
  std::array<AnyImage, 3> spares;
  const Problem problem{host_plane(context, costs, spares[0]), host_plane(context, right, spares[1]),
                        host_plane(context, down, spares[2]), static_cast<int>(costs.shape.channels)};
  std::mutex mutex;
  Fault first;
  parallel_for(context, problem.height(), [&](std::int64_t begin, std::int64_t end) {
    const Fault fault = first_fault(problem, static_cast<int>(begin), static_cast<int>(end));
    if (!fault) return;
    const std::scoped_lock lock(mutex);
    if (!first || fault.y < first.y) first = fault;
  });
  throw_if_found(first);
}

void throw_if_found(const Fault& fault) {
  if (!fault) return;
  const std::string pixel = fmt::format("pixel (x={}, y={})", fault.x, fault.y);
  const std::string value = std::isnan(fault.value) ? "NaN" : fmt::format("{}", fault.value);
  if (fault.kind == Fault::Kind::cost) {
    throw InvalidArgument(
        fmt::format("solve_mrf: the cost of label {} at {} is {}, but must be finite or +inf", fault.label,
                    pixel, value));
  }
  if (fault.kind == Fault::Kind::all_forbidden) {
    throw InvalidArgument(fmt::format("solve_mrf: every cost at {} is +inf, but one must be finite", pixel));
  }
  throw InvalidArgument(fmt::format("solve_mrf: the {} weight at {} is {}, but must be finite and 0 or more",
                                    fault.kind == Fault::Kind::right_weight ? "right" : "down", pixel,
                                    value));
}

}  // namespace vergence::mrf
