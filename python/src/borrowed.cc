#include "borrowed.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "numpy_arrays.h"

namespace vergence::python {
namespace {

using namespace nb::literals;

std::string list_of_dtypes(std::span<const ElementType> types) {
  std::vector<std::string> names;
  for (const ElementType type : types) names.emplace_back(dtype_name(type));
  return list_of(names);
}

[[noreturn]] void refuse_dtype(const Argument& array, const Accepted& accepted) {
  array.refuse<InvalidType>("has dtype {}, but must have {}",
                            text_of(nb::getattr(array.value, "dtype", nb::str("unknown"))),
                            list_of_dtypes(accepted.types));
}

[[noreturn]] void refuse_shape(const Argument& array, const Accepted& accepted, Extents extents) {
  std::string wanted(accepted.shapes);
  if (!accepted.layout.empty()) {
    wanted = fmt::format("({}), since the layout is '{}'", fmt::join(accepted.layout, ", "), accepted.layout);
  } else if (extents.size() == 3 && accepted.most_rank >= 3 && extents[0] <= accepted.most_channels) {
    wanted += fmt::format("; if the channels come first, {}", accepted.if_channels_first);
  }
  array.refuse("has shape ({}{}), but must be {}", fmt::join(extents, ", "), extents.size() == 1 ? "," : "",
               wanted);
}

/// Passes on why the array's library would not share it, as with a sparse or a sharded array.
[[noreturn]] void refuse_unshared(const Argument& array, const nb::python_error& error) {
  const std::string reason = text_of(error.value());
  array.refuse<InvalidType>("must be a dense array on one CPU or CUDA device, but cannot be read as one: {}",
                            reason.substr(0, reason.find('\n')));
}

/// On the host, with no data and no strides yet.
Borrowed checked_array(const Argument& array, const Accepted& accepted, std::optional<ElementType> type,
                       Extents extents) {
  if (!type || !std::ranges::contains(accepted.types, *type)) refuse_dtype(array, accepted);
  const auto [shape, layout] = checked_shape(array, accepted, extents);
  return {{}, {nullptr, *type, Device::cpu(), shape, {}}, layout};
}

void set_strides(Borrowed& array, Extents strides, std::uint64_t unit) {
  array.view.strides.column = array.view.strides.channel =
      static_cast<std::int64_t>(element_size(array.view.type));
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    // Unsigned, because CuPy has given negative strides as their unsigned quotients.
    array.view.strides.*stride_along(array.layout[axis]) = static_cast<std::int64_t>(strides[axis] * unit);
  }
}

Device checked_device(const Argument& array, nb::dlpack::device device) {
  if (const auto known = dlpack::device_of(device)) return *known;
  array.refuse("is on {}, but must be on the CPU or a CUDA device",
               text_of(nb::getattr(array.value, "device", nb::str("another kind of device"))));
}

Borrowed borrow_tensor(const Argument& array, const Accepted& accepted, const dlpack::Tensor& tensor,
                       nb::handle keeper) {
  const auto rank = static_cast<std::size_t>(tensor.ndim);
  Borrowed borrowed =
      checked_array(array, accepted, dlpack::element_type_of(tensor.dtype), {tensor.shape, rank});
  borrowed.keeper = nb::borrow(keeper);
  MutableImageView& view = borrowed.view;
  view = DenseArray{view.type, view.shape, borrowed.layout}.view(
      static_cast<std::byte*>(tensor.data) + tensor.byte_offset, checked_device(array, tensor.device));
  if (tensor.strides != nullptr) set_strides(borrowed, {tensor.strides, rank}, element_size(view.type));
  return borrowed;
}

Borrowed borrow_numpy(const Argument& array, const Accepted& accepted) {
  const NumpyLayout layout = layout_of_numpy(array.value);
  Borrowed borrowed = checked_array(array, accepted, layout.type, layout.extents);
  if (layout.swapped) {
    const nb::object native =
        nb::module_::import_("numpy").attr("asarray")(array.value, dtype_name(borrowed.view.type));
    Borrowed copy = borrow_numpy({array.operation, array.name, native}, accepted);
    copy.writable = false;
    return copy;
  }
  borrowed.keeper = nb::borrow(array.value);
  borrowed.view.data = static_cast<std::byte*>(layout.data);
  borrowed.writable = layout.writable;
  set_strides(borrowed, layout.byte_strides, 1);
  return borrowed;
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
    Borrowed borrowed = borrow_tensor(array, accepted, held.tensor, capsule);
    borrowed.writable = (held.flags & (Versioned::read_only | Versioned::is_copied)) == 0;
    return borrowed;
  }
  const auto* held = static_cast<const dlpack::Managed*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (held == nullptr) throw nb::python_error();
  return borrow_tensor(array, accepted, held->tensor, capsule);
}

Borrowed borrow_by_exchange(const Argument& array, const dlpack::Exchange& exchange,
                            const Accepted& accepted) {
  dlpack::Tensor tensor;
  if (exchange.view(array.value.ptr(), &tensor) != 0) throw nb::python_error();
  return borrow_tensor(array, accepted, tensor, array.value);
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
  const bool adjacent = (view.shape.channels > 1 && view.strides.channel == element) ||
                        (view.shape.width > 1 && view.strides.column == element);
  if (!adjacent && array.value.attr("is_neg")().is(Py_True)) {
    array.refuse("is a negated view, whose memory holds other values; give it the tensor's .resolve_neg()");
  }
}

}  // namespace

Accepted images_in(const Argument& layout, std::span<const ElementType> types) {
  if (layout.value.is_none()) {
    return {types,
            2,
            3,
            4,
            "(H, W), or (H, W, C) with C up to 4, unless layout names its axes",
            "give layout='CHW'"};
  }
  return laid_out_as(
      to_choice<Layout>(
          layout,
          {{"HW", "HW"}, {"HWC", "HWC"}, {"CHW", "CHW"}, {"NHW", "NHW"}, {"NHWC", "NHWC"}, {"NCHW", "NCHW"}}),
      types);
}

ElementType to_element_type(const Argument& name, std::span<const ElementType> types) {
  const std::string_view given = to_text(name);
  const auto found = std::ranges::find(types, given, dtype_name);
  if (found == types.end()) name.refuse<InvalidType>("is {}, but must be {}", given, list_of_dtypes(types));
  return *found;
}

std::pair<Shape, Layout> checked_shape(const Argument& array, const Accepted& accepted, Extents extents) {
  const auto rank = static_cast<int>(extents.size());
  Layout layout = accepted.layout;
  if (layout.empty()) {
    if (rank < accepted.least_rank || rank > accepted.most_rank ||
        (rank == 3 && extents[2] > accepted.most_channels)) {
      refuse_shape(array, accepted, extents);
    }
    layout = Layout("HWC").substr(0, extents.size());
  }
  if (layout.size() != extents.size()) refuse_shape(array, accepted, extents);
  Shape shape{.width = 1};
  for (int axis = 0; axis < rank; ++axis) shape.*extent_along(layout[axis]) = extents[axis];
  return {shape, layout};
}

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
