#pragma once

#include <cstdint>
#include <map>
#include <utility>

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
  nb::object allocator;
  nb::object dtype;
  nb::object address;
  nb::object move_axis;
  nb::object out_of_memory;
  nb::object free_cache;
  nb::object note_write;
  nb::object why_not_64_bits;
  /// What `allocator` and `dtype` have given, for each type and GPU.
  mutable std::map<std::pair<ElementType, int>, std::pair<nb::object, nb::object>> allocators{};

  /// An uninitialised array of the library's own.
  nb::object empty(const DenseArray& form, Device gpu) const;
  /// Where an array from `empty` lies.
  std::byte* address_of(nb::handle array) const;
};

/// Throws unless `array` is an array.
const Framework& framework_of(const Argument& array);

}  // namespace vergence::python
