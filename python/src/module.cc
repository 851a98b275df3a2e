#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "vergence/device.h"

NB_MODULE(_native, module) {
  module.def("version", &vergence::version);
  module.def("simd_target", &vergence::simd_target);
}
