#include <cstring>
#include <exception>

#include "bindings.h"
#include "vergence/error.h"

namespace vergence::python {
namespace {

/// A message may quote a file's name, which need not be UTF-8.
nb::object message_of(const Error& error) {
  const auto size = static_cast<Py_ssize_t>(std::strlen(error.what()));
  return nb::steal(PyUnicode_DecodeUTF8(error.what(), size, "backslashreplace"));
}

void translate(const std::exception_ptr& thrown, void* device_error) {
  const auto set = [](PyObject* type, const nb::object& arguments) {
    PyErr_SetObject(type, arguments.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidType& error) {
    set(PyExc_TypeError, message_of(error));
  } catch (const InvalidArgument& error) {
    set(PyExc_ValueError, message_of(error));
  } catch (const OutOfMemory& error) {
    set(PyExc_MemoryError, message_of(error));
  } catch (const DeviceError& error) {
    set(static_cast<PyObject*>(device_error), message_of(error));
  } catch (const IoError& error) {
    // The number picks a subclass, such as FileNotFoundError.
    const nb::object message = message_of(error);
    set(PyExc_OSError, error.code() ? nb::object(nb::make_tuple(error.code().value(), message)) : message);
  }
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::handle device_error = PyErr_NewExceptionWithDoc(
      "vergence.DeviceError", "A GPU cannot be had, or a CUDA call failed.", PyExc_RuntimeError, nullptr);
  module.attr("DeviceError") = device_error;
  nb::register_exception_translator(translate, device_error.ptr());
}

}  // namespace vergence::python
