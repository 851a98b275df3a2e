#include <exception>

#include "arguments.h"
#include "bindings.h"
#include "vergence/error.h"

namespace vergence::python {
namespace {

nb::object message_of(const Error& error) { return message_to_python(error.what()); }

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
  } catch (const Error& error) {
    set(PyExc_RuntimeError, message_of(error));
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
