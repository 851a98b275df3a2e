#include "exported.h"

#include <array>
#include <memory>

#include "bindings.h"
#include "core/stream_mark.h"
#include "forks.h"
#include "numpy_arrays.h"

namespace vergence::python {
namespace {

/// An image, and DLPack's description of it.
struct Exported {
  Exported(AnyImage owned, const DenseArray& form) : image(std::move(owned)) {
    const Strides steps = tight_strides(form.shape, form.in_memory, 1);
    for (std::size_t axis = 0; axis < form.layout.size(); ++axis) {
      extents[axis] = form.shape.*extent_along(form.layout[axis]);
      strides[axis] = steps.*stride_along(form.layout[axis]);
    }
    const Device device = image.device();
    managed.tensor = {image.view().data,
                      {device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value, device.index},
                      static_cast<std::int32_t>(form.layout.size()),
                      dlpack::dtype_of(form.type),
                      extents.data(),
                      strides.data()};
  }

  /// Any thread may call this, with or without the GIL.
  static void release(void* erased) noexcept {
    auto* exported = static_cast<Exported*>(erased);
    exported->deleter(exported);
  }

  AnyImage image;
  std::array<std::int64_t, most_axes> extents{};
  std::array<std::int64_t, most_axes> strides{};
  DeleteUnlessInherited deleter;
  dlpack::Versioned managed{{}, this, [](dlpack::Versioned* self) { release(self->manager); }, 0, {}};
};

/// Its description, and a capsule that owns both.
std::pair<const dlpack::Tensor&, nb::capsule> encapsulate(AnyImage image, const DenseArray& form) {
  auto* exported = new Exported(std::move(image), form);
  return {exported->managed.tensor, nb::capsule(exported, Exported::release)};
}

nb::object numpy_array(AnyImage image, const DenseArray& form) {
  auto [tensor, owner] = encapsulate(std::move(image), form);
  return make_numpy(tensor, std::move(owner));
}

/// An object with `__dlpack__`.
nb::object shareable(AnyImage image, const DenseArray& form) {
  const auto [tensor, owner] = encapsulate(std::move(image), form);
  return nb::ndarray<nb::array_api>(tensor.data, tensor.ndim,
                                    reinterpret_cast<const std::size_t*>(tensor.shape), owner, tensor.strides,
                                    tensor.dtype, tensor.device.device_type, tensor.device.device_id)
      .cast();
}

/// A GPU array that makes its consumer's stream wait, as nanobind's does not.
struct QueuedArray {
  nb::object array;
  StreamMark written;
  std::int64_t length;  ///< Of its first axis.

  nb::object share(nb::handle stream, const nb::kwargs& others) const {
    constexpr std::intptr_t no_wait = -1;
    const std::intptr_t number = stream.is_none() ? 0 : nb::cast<std::intptr_t>(stream);
    if constexpr (VERGENCE_WITH_CUDA) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): DLPack passes streams as numbers.
      if (number != no_wait) written.hold_back(reinterpret_cast<CUstream_st*>(number));
    }
    return array.attr("__dlpack__")(**others);
  }
};

}  // namespace

nb::object export_to_numpy(AnyImage image) {
  const DenseArray form{image.type(), image.shape()};
  return numpy_array(std::move(image), form);
}

nb::object export_to(const Framework& framework, [[maybe_unused]] const Context& context, AnyImage image,
                     const DenseArray& form) {
  if constexpr (VERGENCE_WITH_CUDA) {
    if (image.device().is_cuda()) {
      QueuedArray queued{shareable(std::move(image), form), StreamMark(context),
                         form.shape.*extent_along(form.layout[0])};
      queued.written.set(context);
      const nb::object array = nb::cast(std::move(queued));
      return framework.from_dlpack.is_none() ? array : framework.from_dlpack(array);
    }
  }
  if (framework.exchange != nullptr) {
    PyObject* array = nullptr;
    auto* exported = new Exported(std::move(image), form);
    if (framework.exchange->adopt(&exported->managed, &array) != 0) throw nb::python_error();
    return nb::steal(array);
  }
  if (framework.from_dlpack.is_none()) return numpy_array(std::move(image), form);
  return framework.from_dlpack(shareable(std::move(image), form));
}

void bind_exports(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<QueuedArray>(module, "QueuedArray")
      .def("__dlpack__", &QueuedArray::share, "stream"_a = nb::none(), "others"_a)
      .def("__len__", [](const QueuedArray& self) { return self.length; })
      .def("__dlpack_device__",
           [](const QueuedArray& self) { return self.array.attr("__dlpack_device__")(); });
}

}  // namespace vergence::python
