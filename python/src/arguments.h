// Options, converted with messages that name them. nanobind's own would list the signature instead.
#pragma once

#include <fmt/format.h>
#include <nanobind/nanobind.h>

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "vergence/device.h"
#include "vergence/error.h"

namespace vergence::python {

namespace nb = nanobind;

/// A value that the caller gave, and where.
struct Argument {
  std::string_view operation;
  std::string_view name;
  nb::handle value;
  bool is_item = false;  ///< Of a sequence, which has the name.

  Argument item(nb::handle held) const { return {operation, name, held, true}; }

  /// Throws "<operation>: <name> <complaint>".
  template <class Exception = InvalidArgument, class... Values>
  [[noreturn]] void refuse(fmt::format_string<Values...> complaint, Values&&... values) const {
    throw Exception(fmt::format("{}: {}{} {}", operation, is_item ? "an item of " : "", name,
                                fmt::format(complaint, std::forward<Values>(values)...)));
  }
  [[noreturn]] void refuse_type(std::string_view accepted) const;
};

/// Such as "a, b or c".
std::string list_of(const std::vector<std::string>& alternatives);
std::string text_of(nb::handle value);
/// A message may quote a file's name, which need not be UTF-8.
nb::object message_to_python(std::string_view message);

int to_int(const Argument& argument);
std::int64_t to_int64(const Argument& argument);
std::uint32_t to_uint32(const Argument& argument);
std::uint64_t to_uint64(const Argument& argument);
float to_float(const Argument& argument);
double to_double(const Argument& argument);
bool to_bool(const Argument& argument);
std::string_view to_text(const Argument& argument);
std::filesystem::path to_path(const Argument& argument);
/// From a name, or anything that prints as one, as a `torch.device` does.
Device to_device(const Argument& argument);

/// The items of a sequence that is not a string. `accepted` describes it, for messages.
nb::tuple to_items(const Argument& argument, std::string_view accepted);

/// Each of two items, converted. `accepted` is such as "a pair, (x, y)".
template <class T>
std::pair<T, T> to_pair(const Argument& argument, std::string_view accepted, T (*convert)(const Argument&)) {
  const nb::tuple items = to_items(argument, accepted);
  if (items.size() != 2) argument.refuse("has length {}, but must be {}", items.size(), accepted);
  return {convert(argument.item(items[0])), convert(argument.item(items[1]))};
}

/// Nothing for None.
template <class T>
std::optional<T> to_optional(const Argument& argument, T (*convert)(const Argument&)) {
  return argument.value.is_none() ? std::nullopt : std::optional(convert(argument));
}

template <class Enum>
Enum to_choice(const Argument& argument, std::initializer_list<std::pair<std::string_view, Enum>> choices) {
  const std::string_view given = to_text(argument);
  for (const auto& [name, choice] : choices) {
    if (name == given) return choice;
  }
  std::vector<std::string> names;
  for (const auto& choice : choices) names.push_back(fmt::format("'{}'", choice.first));
  argument.refuse("is '{}', but must be {}", given, list_of(names));
}

}  // namespace vergence::python
