// Takes SURF's place in a build that leaves it out, so that the program and Python can say why it is missing.
#include "vergence/error.h"
#include "vergence/surf.h"

namespace vergence {
namespace {

[[noreturn]] void refuse() { throw Error("surf: this build leaves it out; build with VERGENCE_SURF=ON"); }

}  // namespace

void check_surf(const SurfOptions&) { refuse(); }
Keypoints surf(Context&, ImageView, const SurfOptions&) { refuse(); }
SurfTable::SurfTable(Context&, ImageView, std::optional<ValueRange>) { refuse(); }
Keypoints detect_keypoints(Context&, const SurfTable&, const DetectOptions&) { refuse(); }
KeypointValues orient_keypoints(Context&, const SurfTable&, const KeypointsView&, Orientation) { refuse(); }
KeypointValues describe_keypoints(Context&, const SurfTable&, const KeypointsView&, const DescribeOptions&) {
  refuse();
}

}  // namespace vergence
