#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "stereo/stages.h"

namespace vergence::stereo_stages {

struct Job {
  int width;
  int height;
  int min_disparity;
  int labels;
  bool refine;  ///< Solve again on the fine grid, after the coarse one.
};

/// What is kept about one view on one grid.
struct ViewGrid {
  Colours colours;
  LabelMap map;
};

/// What is kept about one view. Grids are indexed by their shift.
struct View {
  Features features;
  std::array<ViewGrid, 2> grids;
};

/// Planes that each solve on a grid reuses.
struct GridScratch {
  Volume volume;
  Shorts across;
  Shorts down;
  Shorts seen;
  Shorts expected;
};

/// All the memory of one job.
class Workspace {
 public:
  Workspace(Context& context, const Job& job) : Workspace(context, &context, job) {}

  static std::int64_t bytes_needed(const Context& context, const Job& job) {
    return Workspace(context, nullptr, job).bytes_;
  }

  Gain* gains = nullptr;
  Shorts luma;
  Shorts blurred;
  std::array<View, 2> views;
  std::array<GridScratch, 2> grids;
  std::uint8_t* sweep_scratch = nullptr;
  LabelMap filled;
  Shorts smoothed;

 private:
  /// Without a pool it only counts.
  Workspace(const Context& context, Context* pool, const Job& job);

  template <class T>
  T* allocate(std::int64_t count);
  template <class T>
  Plane<T> plane(int width, int height);

  Context* pool_;
  std::int64_t bytes_ = 0;
  std::vector<Buffer> buffers_;
};

}  // namespace vergence::stereo_stages
