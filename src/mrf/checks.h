// What solve_mrf accepts.
#pragma once

#include "mrf/problem.h"
#include "vergence/mrf.h"

namespace vergence::mrf {

void check_options(const MrfOptions& options);

/// The types, shapes and devices.
void check_views(const Context& context, const ImageView& costs, const ImageView& right,
                 const ImageView& down);

/// The values in those of the views that are on the host.
void check_host_values(Context& context, const ImageView& costs, const ImageView& right,
                       const ImageView& down);

/// Throws InvalidArgument if there is a fault.
void throw_if_found(const Fault& fault);

}  // namespace vergence::mrf
