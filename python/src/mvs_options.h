// What `mvs` and `dense` share.
#pragma once

#include "arguments.h"
#include "vergence/mvs.h"

namespace vergence::python {

/// The library's defaults, changed by a dict of the caller's keywords.
MvsOptions to_mvs_options(std::string_view operation, nb::handle keywords);

/// The counts, in the order of the struct.
nb::tuple counts_of(const Rejections& rejections);

}  // namespace vergence::python
