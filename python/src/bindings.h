// The parts of `vergence._native`. The Python modules give them their defaults, types and documentation.
#pragma once

#include <nanobind/nanobind.h>

namespace vergence::python {

namespace nb = nanobind;

void bind_clahe(nb::module_& module);
void bind_contexts(nb::module_& module);
void bind_dense(nb::module_& module);
void bind_errors(nb::module_& module);
void bind_exports(nb::module_& module);
void bind_files(nb::module_& module);
void bind_imgproc(nb::module_& module);
void bind_matching(nb::module_& module);
void bind_mrf(nb::module_& module);
void bind_mvs(nb::module_& module);
void bind_rows(nb::module_& module);
void bind_stereo(nb::module_& module);
void bind_surf(nb::module_& module);
void bind_system(nb::module_& module);

/// Defines a function that takes any values by position, None included, and checks them itself.
template <class Result, class... Handles>
void define(nb::module_& module, const char* name, Result (*function)(Handles...)) {
  module.def(name, function, (static_cast<void>(sizeof(Handles)), nb::arg().none())...);
}

}  // namespace vergence::python
