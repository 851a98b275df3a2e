// Chooses the sources and the depth range of each view of a workspace.
#pragma once

#include <string>
#include <vector>

#include "dense/overlaps.h"
#include "dense/workspace.h"
#include "mvs/patch_match.h"

namespace vergence::reconstruction {

struct Plan {
  /// One for each view of the model.
  std::vector<multiview::ViewPlan> views;
  /// The views that get maps, rising.
  std::vector<int> wanted;
  /// Those and their sources, rising.
  std::vector<int> used;
  /// The views that were asked for but get no maps, rising.
  std::vector<int> skipped;
  /// For the user, with a line on each skipped view.
  std::vector<std::string> notes;
};

/// Throws InvalidArgument for an option that is out of range.
void check_options(const WorkspaceMapOptions& options);

/// Throws if an image is missing, or if no view can be solved.
Plan plan_views(const Context& context, const Workspace& workspace, const Overlaps& overlaps,
                const WorkspaceMapOptions& options);

/// The line that tells the user of a skipped view.
std::string skipping(const io::SparseView& view, std::string_view reason);

}  // namespace vergence::reconstruction
