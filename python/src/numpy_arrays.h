// NumPy's C interface. Its DLPack is several times slower, cannot describe a field of a record array, and
// before version 2.1 refuses a read-only array.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "dlpack.h"

namespace vergence::python {

struct NumpyLayout {
  void* data;
  std::optional<ElementType> type;
  std::span<const std::int64_t> extents;
  std::span<const std::int64_t> byte_strides;
  bool swapped;
  bool writable;
};

void import_numpy();

/// `array` is a `numpy.ndarray`.
NumpyLayout layout_of_numpy(nb::handle array);

/// The array that `tensor` describes, which keeps `owner` alive.
nb::object make_numpy(const dlpack::Tensor& tensor, nb::object owner);

}  // namespace vergence::python
