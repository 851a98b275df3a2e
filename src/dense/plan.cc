#include "dense/plan.h"

#include <algorithm>
#include <cmath>
#include <expected>
#include <set>

#include "core/parallel_for.h"
#include "dense/images.h"
#include "dense/source_ranking.h"
#include "io/colmap_configs.h"
#include "io/file_error.h"

namespace vergence::reconstruction {
namespace {

using io::SourceRequest;
using multiview::ViewPlan;

/// As a share of the nearest depth. Cameras closer than this stand in one place, up to rounding.
constexpr double least_baseline = 1e-6;

std::vector<SourceRequest> read_requests(const Workspace& workspace, const WorkspaceMapOptions& options) {
  const fs::path config = options.config.value_or(workspace.patch_match_config());
  if (options.config || io::is_present(config))
    return io::read_patch_match_config(config, workspace.model().views);
  std::vector<SourceRequest> requests(workspace.view_count());
  for (int view = 0; view < workspace.view_count(); ++view) requests[view].view = view;
  return requests;
}

/// The views that the configuration names, as references or as sources.
std::vector<int> named_views(std::span<const SourceRequest> requests) {
  std::set<int> views;
  for (const SourceRequest& request : requests) {
    views.insert(request.view);
    views.insert(request.named.begin(), request.named.end());
  }
  return {views.begin(), views.end()};
}

class Planner {
 public:
  /// A view's plan, or why it has none.
  using Outcome = std::expected<ViewPlan, std::string>;

  Planner(const Workspace& workspace, const Overlaps& overlaps, const WorkspaceMapOptions& options)
      : workspace_(workspace), overlaps_(overlaps), options_(options) {}

  /// Sources come from `available`, which rises.
  std::vector<Outcome> plan(const Context& context, std::span<const SourceRequest> requests,
                            std::span<const int> available) const {
    std::vector<Outcome> outcomes(requests.size());
    parallel_for(context, std::ssize(requests), [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index)
        outcomes[index] = plan(requests[index], available);
    });
    return outcomes;
  }

 private:
  Outcome plan(const SourceRequest& request, std::span<const int> available) const {
    if (!std::ranges::binary_search(available, request.view)) return std::unexpected("its image is missing");
    const auto range = depth_range(request.view);
    if (!range) return std::unexpected(range.error());
    const auto chosen = sources(request, available, *range);
    if (!chosen) return std::unexpected(chosen.error());
    const io::SparseView& view = workspace_.view(request.view);
    return ViewPlan{view.camera, view.size, *chosen, *range};
  }

  std::expected<DepthRange, std::string> depth_range(int view) const {
    if (options_.min_depth && options_.max_depth) return DepthRange{*options_.min_depth, *options_.max_depth};
    const std::optional<DepthRange> sparse = overlaps_.depth_range(view);
    if (!sparse)
      return std::unexpected("it sees no sparse point, so it has neither sources nor a depth range");
    const DepthRange range{options_.min_depth.value_or(sparse->nearest),
                           options_.max_depth.value_or(sparse->farthest)};
    if (range.nearest < range.farthest) return range;
    return std::unexpected(
        fmt::format("its depth range, from {:g} to {:g}, is empty", range.nearest, range.farthest));
  }

  std::expected<std::vector<int>, std::string> sources(const SourceRequest& request,
                                                       std::span<const int> available,
                                                       const DepthRange& range) const {
    std::vector<int> named = request.named;
    std::erase_if(named, [&](int view) { return !std::ranges::binary_search(available, view); });
    const bool is_named = request.choice == SourceRequest::Choice::named;
    auto candidates = overlaps_.of(request.view, is_named ? named : available, options_.min_source_angle);
    if (candidates.empty()) return std::unexpected("it has no other view for a source");

    int most = max_source_views;
    if (request.choice == SourceRequest::Choice::automatic) {
      most = std::min(most, request.most);
      std::erase_if(candidates, [](const Overlap& other) { return other.shared == 0; });
      if (candidates.empty()) return std::unexpected("it shares no sparse point with another view");
      std::erase_if(candidates, [](const Overlap& other) { return 4 * other.triangulated < other.shared; });
      if (candidates.empty()) {
        return std::unexpected(
            fmt::format("it has too little parallax: no other view sees its points from {:g} "
                        "or more degrees away",
                        options_.min_source_angle));
      }
    }
    std::erase_if(candidates,
                  [&](const Overlap& other) { return other.distance() <= least_baseline * range.nearest; });
    if (candidates.empty()) return std::unexpected("it has no parallax: its sources stand where it does");
    return ranked_sources(std::move(candidates), most);
  }

  const Workspace& workspace_;
  const Overlaps& overlaps_;
  const WorkspaceMapOptions& options_;
};

/// A source that was not asked for is solved too, if only among the views in use, so that it can confirm
/// depths.
void plan_other_sources(const Context& context, const Planner& planner, Plan& plan) {
  std::vector<SourceRequest> requests;
  for (const int view : plan.used) {
    if (plan.views[view].sources.empty() && !std::ranges::binary_search(plan.skipped, view)) {
      requests.push_back({.view = view});
    }
  }
  const auto outcomes = planner.plan(context, requests, plan.used);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    if (outcomes[index]) plan.views[requests[index].view] = *outcomes[index];
  }
}

}  // namespace

void check_options(const WorkspaceMapOptions& options) {
  for (const auto& [name, depth] :
       {std::pair("min_depth", options.min_depth), {"max_depth", options.max_depth}}) {
    if (depth && (!std::isfinite(*depth) || *depth <= 0)) {
      throw InvalidArgument(fmt::format("dense: {} is {}, but must be finite and positive", name, *depth));
    }
  }
  if (options.min_depth && options.max_depth && *options.min_depth >= *options.max_depth) {
    throw InvalidArgument(fmt::format("dense: max_depth is {}, but must be above min_depth, which is {}",
                                      *options.max_depth, *options.min_depth));
  }
  const bool is_angle = options.min_source_angle >= 0 && options.min_source_angle < 180;
  if (!is_angle) {
    throw InvalidArgument(fmt::format(
        "dense: min_source_angle is {}, but must be from 0 to below 180 degrees", options.min_source_angle));
  }
}

Plan plan_views(const Context& context, const Workspace& workspace, const Overlaps& overlaps,
                const WorkspaceMapOptions& options) {
  const std::vector<SourceRequest> requests = read_requests(workspace, options);
  if (!options.allow_missing_images) require_images(workspace, named_views(requests));
  Plan plan;
  std::vector<int> available;
  for (int view = 0; view < workspace.view_count(); ++view) {
    plan.views.push_back({workspace.view(view).camera, workspace.view(view).size});
    if (io::is_present(workspace.image(view))) available.push_back(view);
  }

  const Planner planner(workspace, overlaps, options);
  const auto outcomes = planner.plan(context, requests, available);
  std::set<int> used;
  for (std::size_t index = 0; index < requests.size(); ++index) {
    const int view = requests[index].view;
    if (const Planner::Outcome& outcome = outcomes[index]) {
      plan.views[view] = *outcome;
      plan.wanted.push_back(view);
      used.insert(view);
      used.insert(outcome->sources.begin(), outcome->sources.end());
    } else {
      plan.skipped.push_back(view);
      plan.notes.push_back(skipping(workspace.view(view), outcome.error()));
    }
  }
  if (plan.wanted.empty()) {
    throw Error(fmt::format("dense: no view can be solved; the first of {} is '{}': {}", requests.size(),
                            workspace.view(requests.front().view).name, outcomes.front().error()));
  }
  plan.used.assign(used.begin(), used.end());
  plan_other_sources(context, planner, plan);
  return plan;
}

std::string skipping(const io::SparseView& view, std::string_view reason) {
  return fmt::format("skipping '{}': {}", view.name, reason);
}

}  // namespace vergence::reconstruction
