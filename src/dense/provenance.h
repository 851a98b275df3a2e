// What each view's maps depend on, as the lines of their records.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dense/digest.h"
#include "mvs/patch_match.h"

namespace vergence::reconstruction {

/// Those of a record's lines that name the view's own image and camera.
std::string photograph_lines(const Camera& camera, const Digest& image);

/// `Record::made_from` for each view that has sources. `images` has the digest of each view that is in use.
/// A change to a view reaches exactly those that the solver's passes can carry it to.
std::vector<std::string> provenance(std::span<const multiview::ViewPlan> views,
                                    std::span<const Digest> images, const PatchMatchOptions& options,
                                    Device::Kind device);

}  // namespace vergence::reconstruction
