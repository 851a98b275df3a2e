#pragma once

#include <vector>

#include "vergence/clahe.h"

namespace vergence::test {

/// CLAHE in plain loops, on one image's bins. Results run from 0 to `top`. The Python tests hold the library
/// to OpenCV itself.
std::vector<int> reference_clahe(const std::vector<int>& pixels, int width, int bins, int top,
                                 double clip_limit, Tiles tiles);

}  // namespace vergence::test
