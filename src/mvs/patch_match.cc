// Takes a set of views through the passes.
#include "mvs/patch_match.h"

#include <algorithm>
#include <cmath>

#include "core/sizes.h"
#include "mvs/geometry.h"
#include "mvs/option_checks.h"
#include "mvs/view_solver.h"

namespace vergence::multiview {
namespace {

void check_plan(std::span<const ViewPlan> views, int view) {
  const ViewPlan& plan = views[view];
  const std::string name = fmt::format("mvs: view {}", view);
  check_picture_shape(plan.size, name);
  check_camera(plan.camera, name);
  if (plan.sources.size() > max_source_views) {
    throw InvalidArgument(fmt::format("{} has {} sources, but may have at most {}", name, plan.sources.size(),
                                      max_source_views));
  }
  for (const int source : plan.sources) {
    if (source < 0 || source >= std::ssize(views) || source == view ||
        std::ranges::count(plan.sources, source) > 1) {
      throw InvalidArgument(
          fmt::format("{} has the source {}; its sources must be other views, from 0 to {}, each given once",
                      name, source, views.size() - 1));
    }
  }
  const auto [nearest, farthest] = plan.depth_range;
  const bool is_range = nearest >= 1e-12 && nearest < farthest && farthest <= 1e12;
  if (!plan.sources.empty() && !is_range) {
    throw InvalidArgument(
        fmt::format("{} has the depth range {} to {}; it must be positive and rising, within 1e-12 to 1e12",
                    name, nearest, farthest));
  }
}

/// `views` and their sources, in rising order.
std::vector<int> with_sources(std::span<const ViewPlan> plans, const std::vector<int>& views) {
  std::vector<int> all = views;
  for (const int view : views) all.append_range(plans[view].sources);
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  return all;
}

/// For each pass but the filter, the views that must take it.
std::vector<std::vector<int>> views_of_passes(const PatchMatchJob& job, int passes) {
  std::vector<std::vector<int>> views(passes);
  for (int pass = passes - 1; pass >= 0; --pass) {
    const bool is_last = pass == passes - 1;
    const std::vector<int>& readers = is_last ? job.wanted : views[pass + 1];
    views[pass] = is_last || job.options.geometric_consistency ? with_sources(job.views, readers) : readers;
    std::erase_if(views[pass], [&](int view) { return job.views[view].sources.empty(); });
  }
  return views;
}

/// Roughly the windows that a pass matches, for each pixel of level 0.
double work_per_pixel(const std::vector<Step>& steps) {
  double work = 0;
  for (const auto& step : steps) {
    const Effort& effort = step.effort;
    work += std::ldexp(effort.iterations * effort.sources * (5 + effort.guesses + effort.nudges),
                       -2 * step.level);
  }
  return work;
}

}  // namespace

void check_options(const PatchMatchOptions& options) {
  if (options.preset != MvsPreset::fast && options.preset != MvsPreset::accurate) {
    throw InvalidArgument(
        fmt::format("mvs: the preset is {}, but must be fast or accurate", static_cast<int>(options.preset)));
  }
  check_at_least("max_image_size", options.max_image_size.value_or(1), 1);
  if (!options.filter) return;
  check_between("min_correlation", options.filter->min_correlation, -1, 1);
  check_between("min_triangulation_angle", options.filter->min_triangulation_angle, 0, 180);
  check_at_least("the filter's max_reprojection_error", options.filter->max_reprojection_error, 0);
  check_at_least("min_agreeing_sources", options.filter->min_agreeing_sources, 0);
}

Shape map_size(const Shape& image, std::optional<int> max_image_size) {
  const std::int64_t longest = std::max(image.width, image.height);
  const std::int64_t limit = max_image_size.value_or(longest);
  if (longest <= limit) return {image.width, image.height};
  const auto shrunk = [&](std::int64_t side) {
    return std::max<std::int64_t>(1, (side * limit + longest / 2) / longest);
  };
  return {shrunk(image.width), shrunk(image.height)};
}

int pass_count(const PatchMatchOptions& options) {
  return static_cast<int>(tuning_for(options.preset).passes.size()) + 1;
}

std::int64_t patch_match_bytes(std::span<const ViewPlan> views, const PatchMatchOptions& options) {
  constexpr int result_planes = 5;
  std::int64_t held = 0;
  std::int64_t scratch = 0;
  for (const ViewPlan& view : views) {
    const Shape size = map_size(view.size, options.max_image_size);
    const std::int64_t finest = padded_bytes(extent_of(size, 0));
    const int coarsest = coarsest_level(size);
    const auto on_level = [&](int level) { return padded_bytes(extent_of(size, std::min(level, coarsest))); };
    for (int level = 0; level <= coarsest; ++level) held += on_level(level) * Pyramid::planes_per_level;
    // The last pass holds its own planes, those of the pass before, and the prior.
    held += (finest + on_level(1) + on_level(2)) * Surfaces::plane_count + finest * result_planes;
    scratch =
        std::max(scratch, finest * 2 * Surfaces::plane_count + tight_bytes(view.size, ElementType::u16));
  }
  return held + scratch;
}

void patch_match(Context& context, const PatchMatchJob& job) {
  check_options(job.options);
  for (int view = 0; view < std::ssize(job.views); ++view) check_plan(job.views, view);
  const Tuning tuning = tuning_for(job.options.preset);
  const int passes = static_cast<int>(tuning.passes.size());
  const std::vector<std::vector<int>> takers = views_of_passes(job, passes);

  std::vector<PreparedView> views;
  for (const ViewPlan& plan : job.views) {
    const Shape size = map_size(plan.size, job.options.max_image_size);
    views.push_back({resampled(plan.camera, plan.size, size), size});
  }
  for (const int view : with_sources(job.views, takers[0])) {
    const ImageView image = job.image(view);
    check_picture(context, image, fmt::format("mvs: the image of view {}", view));
    views[view].pyramid = Pyramid(context, image, views[view].size, coarsest_level(views[view].size) + 1);
  }

  const auto work_of = [&](int pass, int view) {
    return work_per_pixel(tuning.passes[pass]) *
           static_cast<double>(views[view].size.width * views[view].size.height);
  };
  double all_work = 0;
  for (int pass = 0; pass < passes; ++pass) {
    for (const int view : takers[pass]) all_work += work_of(pass, view);
  }
  const auto solver = [&](int view) {
    return ViewSolver(context, views, view, job.views[view], job.options);
  };
  double work = 0;
  for (int pass = 0; pass < passes; ++pass) {
    std::vector<Estimate> results(views.size());
    for (const int view : takers[pass]) {
      results[view] = solver(view).search(tuning, pass);
      work += work_of(pass, view);
      if (!job.progress) continue;
      context.synchronize();
      job.progress(work / all_work);
    }
    for (std::size_t view = 0; view < views.size(); ++view) views[view].estimate = std::move(results[view]);
    if (pass > 0 || !job.solved_photometric) continue;
    for (const int view : job.wanted) job.solved_photometric(view, solver(view).unfiltered_maps());
  }
  for (const int view : job.wanted) job.solved(view, solver(view).filtered_maps());
}

}  // namespace vergence::multiview
