#pragma once

#include "vergence/image_view.h"

namespace vergence {

/// Whether two views share a byte. Exact: two halves or two channels of one image do not.
bool overlap(const ImageView& a, const ImageView& b);

/// Whether a view's axes fail to nest inside each other, as a broadcast's do, so that it cannot be written.
bool overlaps_itself(const ImageView& view);

}  // namespace vergence
