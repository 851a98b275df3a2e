#include "mvs/view_solver.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/interruption.h"
#include "core/rows.h"
#include "core/upload.h"
#include "mvs/geometry.h"
#include "mvs/verdicts.h"

namespace vergence::multiview {
namespace {

std::uint32_t next_key(std::uint32_t key, int count) { return (key + count + 1) * 0x2c1b3c6dU; }

}  // namespace

int coarsest_level(const Shape& size) {
  constexpr int longest_coarsest_side = 160;
  int level = 0;
  while (std::max(size.width, size.height) > longest_coarsest_side << level) ++level;
  return level;
}

ViewSolver::Linked ViewSolver::link(int level, bool with_maps) const {
  const Camera camera = at_level(own_.camera, level);
  const DepthRange& range = plan_.depth_range;
  std::vector<SourceLink> links;
  for (const int index : plan_.sources) {
    const PreparedView& source = views_[index];
    const int difference =
        level_difference(own_.camera, source.camera, std::sqrt(range.nearest * range.farthest));
    const int source_level = std::clamp(level + difference, 0, coarsest_level(source.size));
    SourceLink& link = links.emplace_back(link_between(camera, at_level(source.camera, source_level)));
    link.quads = source.pyramid.quads(source_level);
    if (!with_maps) continue;
    link.map = source.estimate.surfaces.map();
    link.map_scale = std::ldexp(1.0F, source_level - source.estimate.surfaces.level);
  }
  Buffer table = upload_table(context_, links.data(), links.size() * sizeof(SourceLink));
  return {{own_.pyramid.colours(level), pinhole_of(camera.intrinsics), static_cast<float>(1 / range.farthest),
           static_cast<float>(1 / range.nearest), static_cast<const SourceLink*>(table.data()),
           static_cast<int>(links.size())},
          table};
}

/// The result shares its memory with `surfaces` if that is on `level` already.
Surfaces ViewSolver::on_level(const Surfaces& surfaces, int level) const {
  Surfaces result = surfaces;
  while (result.level > level) {
    Surfaces finer(context_, own_.size, result.level - 1);
    run(context_, EnlargeSurfaces{result.map(), own_.pyramid.colours(result.level),
                                  own_.pyramid.colours(finer.level), finer.map()});
    result = std::move(finer);
  }
  return result;
}

Surfaces ViewSolver::span_blanks(const Surfaces& surfaces, const PriorTuning& tuning) const {
  constexpr std::size_t typical_sources = 4;
  const auto first = std::span(plan_.sources).first(std::min(typical_sources, plan_.sources.size()));
  double baselines = 0;
  for (const int source : first) baselines += baseline(own_.camera.pose, views_[source].camera.pose);
  const double parallax =
      at_level(own_.camera, surfaces.level).intrinsics.fx * baselines / static_cast<double>(first.size());
  Surfaces prior(context_, own_.size, surfaces.level);
  run(context_, SpanBlanks{surfaces.map(), prior.map(), tuning, static_cast<float>(parallax)});
  return prior;
}

void ViewSolver::take_step(Surfaces& surfaces, const Surfaces& prior, const Step& step, bool with_maps,
                           std::uint32_t key) const {
  const Linked linked = link(surfaces.level, with_maps);
  Effort effort = step.effort;
  effort.sources = std::min(effort.sources, linked.reference.source_count);
  for (int iteration = 0; iteration < effort.iterations; ++iteration) {
    stop_if_asked(context_);
    for (const int first_row : {0, 1}) {
      run(context_, Search{linked.reference, surfaces.map(), prior.map(), prior.level - surfaces.level,
                           cost_on(surfaces.level), effort, first_row, next_key(key, iteration)});
    }
  }
  for (const FitTuning& fit : step.fits) {
    Surfaces fitted(context_, own_.size, surfaces.level);
    run(context_, FitSurfaces{linked.reference, surfaces.map(), fitted.map(), fit, effort.sources});
    surfaces = std::move(fitted);
  }
}

Estimate ViewSolver::search(const Tuning& tuning, int pass) const {
  const int coarsest = coarsest_level(own_.size);
  std::uint32_t key = next_key(options_.seed, pass);
  std::vector<Step> steps = tuning.passes[pass];
  auto [surfaces, prior] = own_.estimate;
  if (pass == 0) {
    Step repeated = steps.back();
    steps.pop_back();
    const int finest = std::min(repeated.level, coarsest);
    for (repeated.level = std::max(coarsest - 1, finest); repeated.level >= finest; --repeated.level)
      steps.push_back(repeated);
    surfaces = Surfaces(context_, own_.size, coarsest);
    const Linked linked = link(coarsest, false);
    run(context_, GuessSurfaces{linked.reference, surfaces.map(), key});
  }
  for (const Step& step : steps) {
    if (step.with_prior) prior = span_blanks(surfaces, tuning.prior);
    surfaces = on_level(surfaces, step.level);
    // Other views still read the maps of the pass before.
    if (surfaces.map().slope_x == own_.estimate.surfaces.map().slope_x)
      surfaces.planes = surfaces.planes.clone(context_);
    key = next_key(key, 0);
    take_step(surfaces, prior, step, pass > 0 && options_.geometric_consistency, key);
  }
  return {surfaces, prior};
}

ViewMaps ViewSolver::write_maps(const Surfaces& surfaces, WriteMaps stage) const {
  const Shape& size = own_.size;
  ViewMaps maps{Image<float>(context_, size, {Memory::result}),
                Image<float>(context_, {size.width, size.height, 3}, {Memory::result}),
                own_.camera.intrinsics};
  stage.map = surfaces.map();
  stage.pinhole = pinhole_of(maps.intrinsics);
  stage.nearest = static_cast<float>(plan_.depth_range.nearest);
  stage.farthest = static_cast<float>(plan_.depth_range.farthest);
  stage.depth = plane_of(maps.depth);
  stage.normals = plane_of(maps.normals);
  run(context_, stage);
  return maps;
}

ViewMaps ViewSolver::unfiltered_maps() const { return write_maps(on_level(own_.estimate.surfaces, 0), {}); }

SolvedView ViewSolver::filtered_maps() const {
  // Without a filter, the agreeing sources are still reported.
  const DepthFilter filter =
      options_.filter.value_or(DepthFilter{.min_correlation = -2, .min_agreeing_sources = 0});
  const PaddedPlanes sources(context_, extent_of(own_.size, 0), 2);
  const Linked linked = link(0, true);
  const CheckSources check{
      linked.reference,
      own_.estimate.surfaces.map(),
      static_cast<float>(std::cos(filter.min_triangulation_angle * std::numbers::pi / 180)),
      static_cast<float>(filter.max_reprojection_error),
      sources.plane<std::uint32_t>(0).data,
      sources.plane<std::uint32_t>(1).data};
  run(context_, check);
  Image<std::uint32_t> agreeing(context_, own_.size);
  Image<std::uint8_t> verdicts(context_, own_.size);
  WriteMaps stage{};
  stage.seeing = check.seeing;
  stage.agreeing = check.agreeing;
  stage.max_mismatch = static_cast<float>(1 - filter.min_correlation);
  const auto with_maps = std::ranges::count_if(
      plan_.sources, [&](int i) { return !views_[i].estimate.surfaces.planes.empty(); });
  stage.min_agreeing = std::min(filter.min_agreeing_sources, static_cast<int>(with_maps));
  stage.min_seeing = std::max(stage.min_agreeing, options_.filter ? 1 : 0);
  stage.agreeing_out = plane_of(agreeing);
  stage.verdicts = plane_of(verdicts);
  ViewMaps maps = write_maps(own_.estimate.surfaces, stage);
  return {std::move(maps), std::move(agreeing), count_rejections(context_, verdicts)};
}

}  // namespace vergence::multiview
