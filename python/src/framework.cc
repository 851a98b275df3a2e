#include "framework.h"

#include <unordered_map>

namespace vergence::python {
namespace {

const dlpack::Exchange* exchange_of(nb::handle type) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  const auto* exchange = static_cast<const dlpack::Exchange*>(PyCapsule_GetPointer(capsule.ptr(), name));
  while (exchange != nullptr && exchange->version.major != dlpack::Version().major)
    exchange = exchange->older;
  return exchange != nullptr && exchange->view != nullptr ? exchange : nullptr;
}

Framework describe(const Argument& array) {
  using enum Framework::Kind;
  const nb::object entry = nb::module_::import_("vergence._frameworks").attr("of")(array.value.type());
  if (nb::isinstance<nb::str>(entry)) array.refuse_type(text_of(entry));
  const nb::object name = entry.attr("name");
  const auto kind = to_choice<Framework::Kind>(
      {array.operation, "the framework", name},
      {{"numpy", numpy}, {"torch", torch}, {"cupy", cupy}, {"jax", jax}, {"other", other}});
  // Another library's table may name a stream that its arrays are not ready on.
  return {kind,
          kind == torch ? exchange_of(array.value.type()) : nullptr,
          entry.attr("from_dlpack"),
          entry.attr("current_stream"),
          entry.attr("allocator"),
          entry.attr("dtype"),
          entry.attr("address"),
          entry.attr("move_axis"),
          entry.attr("out_of_memory"),
          entry.attr("free_cache"),
          entry.attr("note_write"),
          entry.attr("why_not_64_bits")};
}

}  // namespace

nb::object Framework::empty(const DenseArray& form, Device gpu) const {
  const auto& [type, shape, layout, in_memory] = form;
  auto known = allocators.find({type, gpu.index});
  if (known == allocators.end()) {
    known = allocators.try_emplace({type, gpu.index}, allocator(gpu.index), dtype(dtype_name(type))).first;
  }
  const auto& [allocate, element] = known->second;
  const nb::tuple strides = array_strides(tight_strides(shape, in_memory, 1), in_memory);
  try {
    const nb::object array = allocate(array_shape(shape, in_memory), strides, element);
    return in_memory == layout ? array : move_axis(array, in_memory.find('C'), layout.find('C'));
  } catch (const nb::python_error& error) {
    if (!error.matches(out_of_memory)) throw;
    throw OutOfMemory(fmt::format("a result does not fit on {}: {}", to_string(gpu), text_of(error.value())));
  }
}

std::byte* Framework::address_of(nb::handle array) const {
  if (exchange != nullptr) {
    dlpack::Tensor tensor;
    if (exchange->view(array.ptr(), &tensor) != 0) throw nb::python_error();
    return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python passes addresses as numbers.
  return reinterpret_cast<std::byte*>(nb::cast<std::uintptr_t>(address(array)));
}

const Framework& framework_of(const Argument& array) {
  // Never destroyed, because the interpreter is gone by then. The GIL guards it.
  static auto& by_type = *new std::unordered_map<PyObject*, Framework>;
  const nb::handle type = array.value.type();
  if (const auto known = by_type.find(type.ptr()); known != by_type.end()) return known->second;
  Framework framework = describe(array);
  return by_type.try_emplace(type.inc_ref().ptr(), std::move(framework)).first->second;
}

}  // namespace vergence::python
