// The library's images, as the caller's arrays.
#pragma once

#include "framework.h"
#include "vergence/image.h"

namespace vergence::python {

/// An array that owns `image`, which is tight and on the host.
nb::object export_to_numpy(AnyImage image);

/// An array of `form` over the memory of `image`, which it owns. On a GPU, its content is what `context` has
/// queued.
nb::object export_to(const Framework& framework, const Context& context, AnyImage image,
                     const DenseArray& form);

}  // namespace vergence::python
