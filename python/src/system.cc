// What the build and the machine offer.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "bindings.h"
#include "call.h"
#include "vergence/self_test.h"

namespace vergence::python {
namespace {

nb::list gpus() {
  GpuList found;
  {
    const WithoutGil released;
    found = list_gpus();
  }
  nb::list list;
  for (const GpuInfo& gpu : found.gpus) {
    list.append(nb::make_tuple(to_string(gpu.device), gpu.name, gpu.compute_capability, gpu.memory_bytes));
  }
  return list;
}

nb::list test(nb::handle device) {
  std::vector<SelfTestResult> results;
  Call("self_test", Place{to_device({"self_test", "device", device})}).run([&](Context& context) {
    results = self_test(context);
  });
  nb::list list;
  for (const SelfTestResult& result : results) {
    list.append(nb::make_tuple(result.operation, result.passed, result.detail));
  }
  return list;
}

}  // namespace

void bind_system(nb::module_& module) {
  module.def("version", &version);
  module.def("simd_target", &simd_target);
  define(module, "list_gpus", gpus);
  define(module, "self_test", test);
}

}  // namespace vergence::python
