#include "arguments.h"

#include <fmt/ranges.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>

#include <limits>

namespace vergence::python {
namespace {

template <class Integer>
Integer to_integer(const Argument& argument) {
  const nb::object index = nb::steal(PyNumber_Index(argument.value.ptr()));
  if (!index) argument.refuse_type("an integer");
  Integer value = 0;
  if (!nb::try_cast(index, value)) {
    argument.refuse("is {}, but must be from {} to {}", text_of(index), std::numeric_limits<Integer>::min(),
                    std::numeric_limits<Integer>::max());
  }
  return value;
}

template <class Real>
Real to_real(const Argument& argument) {
  Real value = 0;
  if (!nb::try_cast(argument.value, value)) argument.refuse_type("a number");
  return value;
}

}  // namespace

void Argument::refuse_type(std::string_view accepted) const {
  PyErr_Clear();
  if (value.is_none()) refuse<InvalidType>("is None, but must be {}", accepted);
  refuse<InvalidType>("is of type {}, but must be {}", text_of(nb::inst_name(value)), accepted);
}

std::string list_of(const std::vector<std::string>& alternatives) {
  if (alternatives.size() == 1) return alternatives.front();
  return fmt::format("{} or {}", fmt::join(alternatives.begin(), alternatives.end() - 1, ", "),
                     alternatives.back());
}

std::string text_of(nb::handle value) { return nb::str(value).c_str(); }

nb::object message_to_python(std::string_view message) {
  return nb::bytes(message.data(), message.size()).attr("decode")("utf-8", "backslashreplace");
}

int to_int(const Argument& argument) { return to_integer<int>(argument); }

std::int64_t to_int64(const Argument& argument) { return to_integer<std::int64_t>(argument); }

std::uint32_t to_uint32(const Argument& argument) { return to_integer<std::uint32_t>(argument); }

std::uint64_t to_uint64(const Argument& argument) { return to_integer<std::uint64_t>(argument); }

float to_float(const Argument& argument) { return to_real<float>(argument); }

double to_double(const Argument& argument) { return to_real<double>(argument); }

bool to_bool(const Argument& argument) {
  const int truth = PyObject_IsTrue(argument.value.ptr());
  if (truth < 0) argument.refuse_type("True or False");
  return truth != 0;
}

std::string_view to_text(const Argument& argument) {
  std::string_view text;
  if (!nb::try_cast(argument.value, text)) argument.refuse_type("a string");
  return text;
}

std::filesystem::path to_path(const Argument& argument) {
  const nb::object name = nb::steal(PyOS_FSPath(argument.value.ptr()));
  if (!name) argument.refuse_type("a str, bytes or os.PathLike");
  std::filesystem::path path;
  if (!nb::try_cast(name, path)) argument.refuse("is {}, which cannot name a file", nb::repr(name).c_str());
  return path;
}

nb::tuple to_items(const Argument& argument, std::string_view accepted) {
  const nb::handle value = argument.value;
  if (PySequence_Check(value.ptr()) == 0 || nb::isinstance<nb::str>(value)) argument.refuse_type(accepted);
  PyObject* items = PySequence_Tuple(value.ptr());
  if (items == nullptr) argument.refuse_type(accepted);
  return nb::steal<nb::tuple>(items);
}

Device to_device(const Argument& argument) {
  try {
    return parse_device(text_of(argument.value));
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("{}: {}", argument.operation, error.what()));
  }
}

}  // namespace vergence::python
