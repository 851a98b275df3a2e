#pragma once

#include <cstdint>

#include "vergence/mvs.h"

namespace vergence::multiview {

/// Counts a plane of `Verdict`s. It synchronises.
Rejections count_rejections(Context& context, const Image<std::uint8_t>& verdicts);

}  // namespace vergence::multiview
