#include "numpy_arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define NPY_TARGET_VERSION NPY_1_22_API_VERSION  // Unchanged in 1.23, the oldest that pyproject.toml allows.
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <utility>

namespace vergence::python {
namespace {

using Number = std::pair<ElementType, int>;
using enum ElementType;

constexpr auto numbers = std::to_array<Number>({{u8, NPY_UINT8},
                                                {u16, NPY_UINT16},
                                                {i16, NPY_INT16},
                                                {i32, NPY_INT32},
                                                {u32, NPY_UINT32},
                                                {i64, NPY_INT64},
                                                {i64, NPY_LONGLONG},
                                                {f32, NPY_FLOAT32},
                                                {f64, NPY_FLOAT64}});

std::optional<ElementType> type_numbered(int number) {
  const auto* found = std::ranges::find(numbers, number, &Number::second);
  return found == numbers.end() ? std::nullopt : std::optional(found->first);
}

int number_of(ElementType type) { return std::ranges::find(numbers, type, &Number::first)->second; }

}  // namespace

void import_numpy() {
  if (_import_array() != 0) throw nb::python_error();
}

NumpyLayout layout_of_numpy(nb::handle array) {
  auto* numpy = reinterpret_cast<PyArrayObject*>(array.ptr());
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(numpy));
  return {.data = PyArray_DATA(numpy),
          .type = type_numbered(PyArray_TYPE(numpy)),
          .extents = {PyArray_DIMS(numpy), rank},
          .byte_strides = {PyArray_STRIDES(numpy), rank},
          .swapped = PyArray_ISBYTESWAPPED(numpy),
          .writable = PyArray_ISWRITEABLE(numpy) != 0};
}

nb::object make_numpy(const dlpack::Tensor& tensor, nb::object owner) {
  std::array<npy_intp, most_axes> byte_strides{};
  for (int axis = 0; axis < tensor.ndim; ++axis)
    byte_strides[axis] = tensor.strides[axis] * (tensor.dtype.bits / 8);
  nb::object array = nb::steal(
      PyArray_New(&PyArray_Type, tensor.ndim, tensor.shape, number_of(*dlpack::element_type_of(tensor.dtype)),
                  byte_strides.data(), tensor.data, 0, NPY_ARRAY_WRITEABLE, nullptr));
  if (!array ||
      PyArray_SetBaseObject(reinterpret_cast<PyArrayObject*>(array.ptr()), owner.release().ptr()) != 0) {
    throw nb::python_error();
  }
  return array;
}

}  // namespace vergence::python
