// Which views make the best sources. The solver uses, for each pixel, the first few that see it.
#pragma once

#include <vector>

#include "dense/overlaps.h"

namespace vergence::reconstruction {

/// From 0 to 1: what a shared point says for a source that sees it from `degrees` away, and
/// `magnification` times as large.
double point_merit(double degrees, double magnification);

/// The views of the `most` best candidates, best first. Those without merit come last, nearest first.
/// Each must have a baseline.
std::vector<int> ranked_sources(std::vector<Overlap> candidates, int most);

}  // namespace vergence::reconstruction
