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
  explicit Exported(AnyImage owned)
      : image(std::move(owned)),
        extents{image.height(), image.width(), image.channels()},
        strides{image.width() * image.channels(), image.channels(), 1} {
    const Device device = image.device();
    managed.tensor = {image.view().data,
                      {device.is_cuda() ? nb::device::cuda::value : nb::device::cpu::value, device.index},
                      image.channels() == 1 ? 2 : 3,
                      dlpack::dtype_of(image.type()),
                      extents.data(),
                      strides.data()};
  }

  /// Any thread may call this, with or without the GIL.
  static void release(void* erased) noexcept {
    auto* exported = static_cast<Exported*>(erased);
    if (!exported->birth.is_inherited()) delete exported;
  }

  AnyImage image;
  std::array<std::int64_t, 3> extents;
  std::array<std::int64_t, 3> strides;
  Birth birth;
  dlpack::Versioned managed{{}, this, [](dlpack::Versioned* self) { release(self->manager); }, 0, {}};
};

/// Its description, and a capsule that owns both.
std::pair<const dlpack::Tensor&, nb::capsule> encapsulate(AnyImage image) {
  auto* exported = new Exported(std::move(image));
  return {exported->managed.tensor, nb::capsule(exported, Exported::release)};
}

/// An object with `__dlpack__`.
nb::object shareable(AnyImage image) {
  const auto [tensor, owner] = encapsulate(std::move(image));
  return nb::ndarray<nb::array_api>(tensor.data, tensor.ndim,
                                    reinterpret_cast<const std::size_t*>(tensor.shape), owner, tensor.strides,
                                    tensor.dtype, tensor.device.device_type, tensor.device.device_id)
      .cast();
}

/// A GPU array that makes its consumer's stream wait, as nanobind's does not.
struct QueuedArray {
  nb::object array;
  StreamMark written;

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
  const ElementType type = image.type();
  auto [tensor, owner] = encapsulate(std::move(image));
  return make_numpy(tensor.data, type, {tensor.shape, static_cast<std::size_t>(tensor.ndim)},
                    std::move(owner));
}

nb::object export_to(const Framework& framework, [[maybe_unused]] const Context& context, AnyImage image) {
  if constexpr (VERGENCE_WITH_CUDA) {
    if (image.device().is_cuda()) {
      QueuedArray queued{shareable(std::move(image)), StreamMark(context)};
      queued.written.set(context);
      const nb::object array = nb::cast(std::move(queued));
      return framework.from_dlpack.is_none() ? array : framework.from_dlpack(array);
    }
  }
  if (framework.exchange != nullptr) {
    PyObject* array = nullptr;
    auto* exported = new Exported(std::move(image));
    if (framework.exchange->adopt(&exported->managed, &array) != 0) throw nb::python_error();
    return nb::steal(array);
  }
  if (framework.from_dlpack.is_none()) return export_to_numpy(std::move(image));
  return framework.from_dlpack(shareable(std::move(image)));
}

void bind_exports(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<QueuedArray>(module, "QueuedArray")
      .def("__dlpack__", &QueuedArray::share, "stream"_a = nb::none(), "others"_a)
      .def("__dlpack_device__",
           [](const QueuedArray& self) { return self.array.attr("__dlpack_device__")(); });
}

}  // namespace vergence::python
