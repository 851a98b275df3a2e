#include "dlpack.h"

#include <algorithm>
#include <array>

namespace vergence::python {
namespace {

struct Spelling {
  ElementType type;
  nb::dlpack::dtype dtype;
  const char* name;
};

template <class T>
constexpr Spelling spell(const char* name) {
  return {element_type_of<T>(), nb::dtype<T>(), name};
}

constexpr std::array spellings{spell<std::uint8_t>("uint8"),   spell<std::uint16_t>("uint16"),
                               spell<std::int16_t>("int16"),   spell<std::int32_t>("int32"),
                               spell<std::uint32_t>("uint32"), spell<std::int64_t>("int64"),
                               spell<float>("float32"),        spell<double>("float64")};

const Spelling& spelling_of(ElementType type) { return *std::ranges::find(spellings, type, &Spelling::type); }

template <class Number>
nb::tuple for_each_axis(Layout layout, Number number) {
  const auto at = [&](std::size_t axis) { return number(layout[axis]); };
  if (layout.size() == 1) return nb::make_tuple(at(0));
  if (layout.size() == 2) return nb::make_tuple(at(0), at(1));
  return layout.size() == 3 ? nb::make_tuple(at(0), at(1), at(2))
                            : nb::make_tuple(at(0), at(1), at(2), at(3));
}

}  // namespace

nb::tuple array_shape(const Shape& shape, Layout layout) {
  return for_each_axis(layout, [&](char axis) { return shape.*extent_along(axis); });
}

nb::tuple array_strides(const Strides& strides, Layout layout) {
  return for_each_axis(layout, [&](char axis) { return strides.*stride_along(axis); });
}

const char* dtype_name(ElementType type) { return spelling_of(type).name; }

nb::dlpack::dtype dlpack::dtype_of(ElementType type) { return spelling_of(type).dtype; }

std::optional<ElementType> dlpack::element_type_of(nb::dlpack::dtype dtype) {
  const auto* found = std::ranges::find(spellings, dtype, &Spelling::dtype);
  return found == spellings.end() ? std::nullopt : std::optional(found->type);
}

std::optional<Device> dlpack::device_of(nb::dlpack::device device) {
  switch (device.device_type) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value:
      return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value:
      return Device::cuda(device.device_id);
    default:
      return std::nullopt;
  }
}

}  // namespace vergence::python
