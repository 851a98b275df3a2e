// Flags whose limits the library knows.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <utility>

#include "common_options.h"

namespace vergence::cli {

WrongCall bad_value(std::string_view flag, std::string_view text, std::string_view accepted);

template <class Number>
std::optional<std::pair<Number, Number>> parse_pair(std::string_view text, char separator) {
  const std::size_t middle = text.find(separator);
  if (middle == std::string_view::npos) return std::nullopt;
  const auto first = parse_number<Number>(text.substr(0, middle));
  const auto second = parse_number<Number>(text.substr(middle + 1));
  if (!first || !second) return std::nullopt;
  return std::pair(*first, *second);
}

struct Flag {
  const char* name;
  const char* form;      ///< For the help, such as "LOW,HIGH".
  const char* accepted;  ///< For text of another form, such as "a number".
  const char* help;
};

/// Takes a flag's text, and returns whether it has the right form.
using FlagParser = std::function<bool(std::string_view)>;

/// `check` runs after the flag is parsed, so that the limits in its InvalidArgument can be given as the
/// flag's. Leave it out where they also depend on other flags.
CLI::Option* add_checked_flag(CLI::App& command, const Flag& flag, const FlagParser& parse,
                              const std::function<void()>& check = {});

/// Parses a `Number` into `value`, which may be an optional one.
template <class Number, class Value>
FlagParser number_into(Value& value) {
  return [&value](std::string_view text) {
    const auto number = parse_number<Number>(text);
    value = number.value_or(Number{});
    return number.has_value();
  };
}

}  // namespace vergence::cli
