// The order of stereo's stages, for both devices.
#include "stereo/pipeline.h"

#include "core/rows.h"
#include "stereo/backend.h"
#include "stereo/tuning.h"

namespace vergence::stereo_stages {
namespace {

constexpr int left = 0;
constexpr int right = 1;
constexpr int fine = 0;
constexpr int coarse = 1;

class Pipeline {
 public:
  Pipeline(Context& context, const Job& job) : context_(context), job_(job), memory_(context, job) {}

  void describe(const std::array<Picture, 2>& pictures) {
    run(context_, MeasureExposure{pictures, memory_.gains});
    for (const int side : {left, right}) {
      const View& view = memory_.views[side];
      const bool mirrored = side == right;
      run(context_,
          Normalise{pictures[side], memory_.gains + side, mirrored, view.grids[fine].colours, memory_.luma});
      run(context_, Blur{memory_.luma, memory_.blurred});
      run(context_, Describe{memory_.luma, memory_.blurred, mirrored, view.features});
      run(context_, HalveColours{view.grids[fine].colours, view.grids[coarse].colours});
    }
  }

  /// Labels one view. `other`, the other view's latest map, tells it what is hidden.
  const LabelMap& solve(int side, int shift, const LabelMap* other) {
    const View& view = memory_.views[side];
    const GridScratch& grid = memory_.grids[shift];
    if (other != nullptr) run(context_, RoundLabels{*other, shift, grid.seen});
    if (shift == fine) run(context_, RoundLabels{view.grids[coarse].map, shift, grid.expected});
    run(context_, WeighEdges{view.grids[shift].colours, smoothness(shift), grid.across, grid.down});
    run(context_,
        Match{view.features, memory_.views[1 - side].features, other != nullptr ? grid.seen : Shorts{},
              grid.expected, job_.min_disparity, shift, grid.volume});
    // Columns first keeps poles, and rows first suits roads and blank objects. Where a finer solve
    // follows, one coarse solve takes the other order, so that the two orders' errors meet and cancel.
    const bool rows_first = job_.refine && shift == coarse && side == left;
    for (const bool along_rows : {rows_first, !rows_first}) {
      run(context_,
          Sweep{grid.volume, along_rows ? grid.across : grid.down, along_rows, memory_.sweep_scratch});
    }
    run(context_, Choose{grid.volume, view.grids[shift].map});
    return view.grids[shift].map;
  }

  void finish(int shift, StereoResult& result) {
    const auto& grids = memory_.views[left].grids;
    const LabelMap& filled = memory_.filled;
    run(context_, CheckAndFill{grids[shift].map, memory_.views[right].grids[shift].map, job_.width,
                               job_.min_disparity, job_.labels, filled});
    run(context_, SmoothHoles{filled, grids[shift].colours, job_.labels, memory_.smoothed});
    run(context_, Finish{{memory_.smoothed, filled.margin, shift},
                         grids[shift].colours,
                         grids[fine].colours,
                         job_.min_disparity,
                         job_.labels,
                         plane_of(result.confidence),
                         plane_of(result.disparity)});
  }

 private:
  tuning::Smoothness smoothness(int shift) const {
    if (shift == fine) return tuning::fine;
    return job_.refine ? tuning::coarse_before_fine : tuning::coarse_alone;
  }

  const Context& context_;
  Job job_;
  Workspace memory_;
};

}  // namespace

StereoResult match_pair(Context& context, const std::array<Picture, 2>& pictures, const Job& job,
                        Memory memory) {
  const Shape shape{job.width, job.height};
  StereoResult result{{context, shape, {memory}},
                      {context, shape, {memory}},
                      job.min_disparity,
                      job.min_disparity + job.labels};
  Pipeline pipeline(context, job);
  pipeline.describe(pictures);
  const int finest = job.refine ? fine : coarse;
  const LabelMap* latest = nullptr;
  for (int shift = coarse; shift >= finest; --shift) {
    for (const int side : {right, left}) latest = &pipeline.solve(side, shift, latest);
  }
  pipeline.finish(finest, result);
  return result;
}

std::int64_t bytes_to_match(const Context& context, const Job& job) {
  return Workspace::bytes_needed(context, job) + std::int64_t{2 * sizeof(float)} * job.width * job.height;
}

}  // namespace vergence::stereo_stages
