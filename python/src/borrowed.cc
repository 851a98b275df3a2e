#include "borrowed.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <memory>

namespace vergence::python {
namespace {

using namespace nb::literals;
using Extents = std::span<const std::int64_t>;

[[noreturn]] void refuse_dtype(const Argument& array, const Accepted& accepted) {
  PyErr_Clear();
  std::vector<std::string> names;
  for (const ElementType type : accepted.types) names.emplace_back(dtype_name(type));
  array.refuse<InvalidType>("has dtype {}, but must have {}",
                            text_of(nb::getattr(array.value, "dtype", nb::str("unknown"))), list_of(names));
}

/// Passes on why the array's library would not share it, as with a sparse or a sharded array.
[[noreturn]] void refuse_unshared(const Argument& array, const nb::python_error& error) {
  const std::string reason = text_of(error.value());
  array.refuse<InvalidType>("must be a dense array on one CPU or CUDA device, but cannot be read as one: {}",
                            reason.substr(0, reason.find('\n')));
}

/// A tight view on the host, with no data yet.
MutableImageView checked_view(const Argument& array, const Accepted& accepted,
                              std::optional<ElementType> type, Extents extents) {
  if (!type || std::ranges::count(accepted.types, *type) == 0) refuse_dtype(array, accepted);
  const auto rank = static_cast<int>(extents.size());
  if (rank < accepted.least_rank || rank > accepted.most_rank ||
      (rank == 3 && extents[2] > accepted.most_channels)) {
    const bool channels_first =
        rank == 3 && rank <= accepted.most_rank && extents[0] <= accepted.most_channels;
    array.refuse(
        "has shape ({}{}), but must be {}{}", fmt::join(extents, ", "), rank == 1 ? "," : "", accepted.shapes,
        channels_first ? "; if the channels come first, move them last, as by permute(1, 2, 0)" : "");
  }
  const Shape shape{extents[1], extents[0], rank == 3 ? extents[2] : 1};
  const auto element = static_cast<std::int64_t>(element_size(*type));
  return {nullptr, *type, Device::cpu(), shape,
          Strides{0, shape.width * shape.channels * element, shape.channels * element, element}};
}

void set_strides(MutableImageView& view, Extents strides, std::uint64_t unit) {
  // Unsigned, because CuPy has given negative strides as their unsigned quotients.
  const auto bytes = [&](int axis) { return static_cast<std::int64_t>(strides[axis] * unit); };
  view.strides.row = bytes(0);
  view.strides.column = bytes(1);
  if (strides.size() == 3) view.strides.channel = bytes(2);
}

Device checked_device(const Argument& array, nb::dlpack::device device) {
  if (const auto known = dlpack::device_of(device)) return *known;
  array.refuse("is on {}, but must be on the CPU or a CUDA device",
               text_of(nb::getattr(array.value, "device", nb::str("another kind of device"))));
}

MutableImageView view_of_tensor(const Argument& array, const Accepted& accepted,
                                const dlpack::Tensor& tensor) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  MutableImageView view =
      checked_view(array, accepted, dlpack::element_type_of(tensor.dtype), {tensor.shape, rank});
  view.data = static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  view.device = checked_device(array, tensor.device);
  if (tensor.strides != nullptr) set_strides(view, {tensor.strides, rank}, element_size(view.type));
  return view;
}

std::optional<ElementType> element_type_of(const Py_buffer& buffer) {
  using enum nb::dlpack::dtype_code;
  const std::string_view format(buffer.format);
  const auto is_one_of = [&](std::string_view codes) {
    return format.size() <= 2 && codes.find(format.back()) != std::string_view::npos;
  };
  const auto code = is_one_of("BHILQ") ? UInt : is_one_of("bhilq") ? Int : is_one_of("fd") ? Float : Bool;
  if (format.front() == 'Z') return std::nullopt;
  return dlpack::element_type_of(
      {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(buffer.itemsize * 8), 1});
}

/// Through the buffer protocol, because NumPy's DLPack cannot describe a field of a record array, and before
/// version 2.1 refuses a read-only array.
Borrowed borrow_numpy(const Argument& array, const Accepted& accepted) {
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.value.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) refuse_dtype(array, accepted);
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> release(&buffer, PyBuffer_Release);
  const auto rank = static_cast<std::size_t>(buffer.ndim);
  MutableImageView view = checked_view(array, accepted, element_type_of(buffer), {buffer.shape, rank});
  if (buffer.format[0] == (std::endian::native == std::endian::little ? '>' : '<')) {
    const nb::object native = array.value.attr("astype")(dtype_name(view.type));
    Borrowed copy = borrow_numpy({array.operation, array.name, native}, accepted);
    copy.writable = false;
    return copy;
  }
  view.data = static_cast<std::byte*>(buffer.buf);
  set_strides(view, {buffer.strides, rank}, 1);
  return {nb::borrow(array.value), view, buffer.readonly == 0};
}

nb::object capsule_of(const Argument& array, StreamOn stream_on) {
  const nb::object where = array.value.attr("__dlpack_device__")();
  const Device device = checked_device(array, {nb::cast<int>(where[0]), nb::cast<int>(where[1])});
  nb::object stream = nb::none();
  if (device.is_cuda()) {
    stream = nb::int_(std::max(reinterpret_cast<std::uintptr_t>(stream_on(device)), dlpack::default_stream));
  }
  const nb::object share = array.value.attr("__dlpack__");
  try {
    const dlpack::Version version;
    return share("stream"_a = stream, "max_version"_a = nb::make_tuple(version.major, version.minor));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    return share("stream"_a = stream);  // As DLPack prescribes for a library older than its version 1.
  }
}

/// The capsule is not marked as used, so it releases the tensor when it goes.
Borrowed borrow_by_capsule(const Argument& array, const Accepted& accepted, StreamOn stream_on) {
  using dlpack::Versioned;
  const nb::object capsule = capsule_of(array, stream_on);
  constexpr const char* versioned = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), versioned) != 0) {
    const auto& held = *static_cast<const Versioned*>(PyCapsule_GetPointer(capsule.ptr(), versioned));
    return {capsule, view_of_tensor(array, accepted, held.tensor),
            (held.flags & (Versioned::read_only | Versioned::is_copied)) == 0};
  }
  const auto* held = static_cast<const dlpack::Managed*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (held == nullptr) throw nb::python_error();
  return {capsule, view_of_tensor(array, accepted, held->tensor)};
}

Borrowed borrow_by_exchange(const Argument& array, const dlpack::Exchange& exchange,
                            const Accepted& accepted) {
  dlpack::Tensor tensor;
  if (exchange.view(array.value.ptr(), &tensor) != 0) throw nb::python_error();
  return {nb::borrow(array.value), view_of_tensor(array, accepted, tensor)};
}

/// What PyTorch knows about a tensor, and DLPack drops.
void check_torch_flags(const Argument& array, const Accepted& accepted) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  if (array.value.attr(requires_grad).is(Py_True)) {
    array.refuse("requires gradients, which this operation does not pass on; give it the tensor's .detach()");
  }
  if (std::ranges::count(accepted.types, ElementType::f32) > 0 && array.value.attr(is_neg)().is(Py_True)) {
    array.refuse("is a negated view, whose memory holds other values; give it the tensor's .resolve_neg()");
  }
}

}  // namespace

Borrowed borrow(const Argument& array, const Framework& framework, const Accepted& accepted, bool is_current,
                StreamOn stream_on) {
  using enum Framework::Kind;
  if (framework.kind == numpy) return borrow_numpy(array, accepted);
  if (framework.kind == torch) check_torch_flags(array, accepted);
  try {
    if (framework.exchange != nullptr && is_current) {
      return borrow_by_exchange(array, *framework.exchange, accepted);
    }
    Borrowed borrowed = borrow_by_capsule(array, accepted, stream_on);
    if (framework.kind == jax) borrowed.writable = false;
    return borrowed;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    refuse_unshared(array, error);
  }
}

}  // namespace vergence::python
