#include "borrowed.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "numpy_arrays.h"

namespace vergence::python {
namespace {

using namespace nb::literals;
using Extents = std::span<const std::int64_t>;

[[noreturn]] void refuse_dtype(const Argument& array, const Accepted& accepted) {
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

Borrowed borrow_numpy(const Argument& array, const Accepted& accepted) {
  const NumpyLayout layout = layout_of_numpy(array.value);
  MutableImageView view = checked_view(array, accepted, layout.type, layout.extents);
  if (layout.swapped) {
    const nb::object native =
        nb::module_::import_("numpy").attr("asarray")(array.value, dtype_name(view.type));
    Borrowed copy = borrow_numpy({array.operation, array.name, native}, accepted);
    copy.writable = false;
    return copy;
  }
  view.data = static_cast<std::byte*>(layout.data);
  set_strides(view, layout.byte_strides, 1);
  return {nb::borrow(array.value), view, layout.writable};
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

void refuse_gradients(const Argument& array) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  if (array.value.attr(requires_grad).is(Py_True)) {
    array.refuse("requires gradients, which this operation does not pass on; give it the tensor's .detach()");
  }
}

/// The one lazy negation in PyTorch's public interface is `conj().imag`, whose elements are never adjacent.
void refuse_negated(const Argument& array, const ImageView& view) {
  const auto element = static_cast<std::int64_t>(element_size(view.type));
  const bool adjacent = view.shape.channels > 1 ? view.strides.channel == element
                                                : view.shape.width > 1 && view.strides.column == element;
  if (!adjacent && array.value.attr("is_neg")().is(Py_True)) {
    array.refuse("is a negated view, whose memory holds other values; give it the tensor's .resolve_neg()");
  }
}

}  // namespace

Borrowed borrow(const Argument& array, const Framework& framework, const Accepted& accepted, bool is_current,
                StreamOn stream_on) {
  using enum Framework::Kind;
  if (framework.kind == numpy) return borrow_numpy(array, accepted);
  if (framework.kind == torch) refuse_gradients(array);
  try {
    Borrowed borrowed = framework.exchange != nullptr && is_current
                            ? borrow_by_exchange(array, *framework.exchange, accepted)
                            : borrow_by_capsule(array, accepted, stream_on);
    if (framework.kind == torch) refuse_negated(array, borrowed.view);
    if (framework.kind == jax) borrowed.writable = false;
    return borrowed;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception) || error.matches(PyExc_MemoryError)) throw;
    refuse_unshared(array, error);
  }
}

}  // namespace vergence::python
