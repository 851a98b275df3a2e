// Runs the stages of one view, on the images and the earlier maps of a set.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "mvs/patch_match.h"
#include "mvs/pyramid.h"

namespace vergence::multiview {

/// What a pass leaves.
struct Estimate {
  Surfaces surfaces{};
  Surfaces prior{};
};

struct PreparedView {
  /// Of the maps.
  Camera camera;
  Shape size;
  Pyramid pyramid{};
  /// Of the last finished pass, if it ran for this view.
  Estimate estimate{};
};

/// The level on which a view's search starts. Its pyramid has that and all finer ones.
int coarsest_level(const Shape& size);

class ViewSolver {
 public:
  ViewSolver(Context& context, std::span<const PreparedView> views, int view, const ViewPlan& plan,
             const PatchMatchOptions& options)
      : context_(context), views_(views), own_(views[view]), plan_(plan), options_(options) {}

  /// The view's planes after pass number `pass`.
  Estimate search(const Tuning& tuning, int pass) const;

  /// The view's planes as they stand, on level 0.
  ViewMaps unfiltered_maps() const;
  SolvedView filtered_maps() const;

 private:
  /// A Reference, and the table that it points to.
  struct Linked {
    Reference reference;
    Buffer table;
  };

  Linked link(int level, bool with_maps) const;
  Surfaces on_level(const Surfaces& surfaces, int level) const;
  Surfaces span_blanks(const Surfaces& surfaces, const PriorTuning& tuning) const;
  void take_step(Surfaces& surfaces, const Surfaces& prior, const Step& step, bool with_maps,
                 std::uint32_t key) const;
  ViewMaps write_maps(const Surfaces& surfaces, WriteMaps stage) const;

  Context& context_;
  std::span<const PreparedView> views_;
  const PreparedView& own_;
  const ViewPlan& plan_;
  const PatchMatchOptions& options_;
};

}  // namespace vergence::multiview
