#pragma once

#include <cstdint>

#include "arguments.h"
#include "dlpack.h"

namespace vergence::python {

/// An array library: a `Framework` of _frameworks.py, which says what the callables do.
struct Framework {
  enum class Kind : std::uint8_t { numpy, torch, cupy, jax, other };

  Kind kind;
  const dlpack::Exchange* exchange;  ///< Null if the array type has none.
  nb::object from_dlpack;
  nb::object current_stream;
  nb::object empty;
  nb::object free_cache;
};

/// Throws unless `array` is an array.
const Framework& framework_of(const Argument& array);

}  // namespace vergence::python
