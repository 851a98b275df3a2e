// The parts of DLPack's C interface that nanobind does not declare.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>

#include "layout.h"

struct CUstream_st;

namespace vergence::python {

namespace nb = nanobind;

namespace dlpack {

using Tensor = nb::dlpack::dltensor;

struct Version {
  std::uint32_t major = nb::dlpack::major_version;
  std::uint32_t minor = nb::dlpack::minor_version;
};

/// In a capsule named "dltensor".
struct Managed {
  Tensor tensor;
  void* manager;
  void (*deleter)(Managed*);
};

/// In a capsule named "dltensor_versioned".
struct Versioned {
  static constexpr std::uint64_t read_only = 1;
  static constexpr std::uint64_t is_copied = 2;

  Version version;
  void* manager;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  Tensor tensor;
};

/// An array type's `__dlpack_c_exchange_api__`, which spares the Python calls. Each function returns 0, or
/// sets a Python exception.
struct Exchange {
  Version version;
  const Exchange* older;
  void* allocate;
  void* share;
  int (*adopt)(Versioned* tensor, PyObject** array);
  int (*view)(PyObject* array, Tensor* tensor);
  int (*current_stream)(std::int32_t device_type, std::int32_t device_id, CUstream_st** stream);
};

/// The number by which `__dlpack__` knows CUDA's default stream.
constexpr std::uintptr_t default_stream = 1;

nb::dlpack::dtype dtype_of(ElementType type);
std::optional<ElementType> element_type_of(nb::dlpack::dtype dtype);

/// Pinned memory counts as the host's. Nothing for a device that is neither the host nor a CUDA GPU.
std::optional<Device> device_of(nb::dlpack::device device);

}  // namespace dlpack

nb::tuple array_shape(const Shape& shape, Layout layout);
nb::tuple array_strides(const Strides& strides, Layout layout);

/// NumPy's name, such as "uint8".
const char* dtype_name(ElementType type);

}  // namespace vergence::python
