#include "checked_flags.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

namespace vergence::cli {

WrongCall bad_value(std::string_view flag, std::string_view text, std::string_view accepted) {
  return WrongCall(fmt::format("{} is '{}', but must be {}", flag, text, accepted));
}

CLI::Option* add_checked_flag(CLI::App& command, const Flag& flag, const FlagParser& parse,
                              const std::function<void()>& check) {
  const auto set = [=](const std::string& text) {
    if (!parse(text)) throw bad_value(flag.name, text, flag.accepted);
    try {
      if (check) check();
    } catch (const InvalidArgument& error) {
      // The library gives the limits after the option's name and value.
      const std::string_view message = error.what();
      throw WrongCall(fmt::format("{} is '{}'{}", flag.name, text,
                                  message.substr(std::min(message.find(", but "), message.size()))));
    }
  };
  return command.add_option_function<std::string>(flag.name, set, flag.help)->type_name(flag.form);
}

}  // namespace vergence::cli
