#pragma once

#include <charconv>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "vergence/context.h"
#include "vergence/error.h"

namespace CLI {
// Its header is slow to compile.
class App;
class Option;
}  // namespace CLI

namespace vergence::cli {

/// The command line is at fault, whatever the files hold.
class WrongCall : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs a library call that sees only the command line, so that what it refuses is a wrong call.
template <class Call>
auto from_command_line(const Call& call) {
  try {
    return call();
  } catch (const InvalidArgument& error) {
    throw WrongCall(error.what());
  }
}

/// None unless all of `text` is one decimal number that the type holds.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Adds a flag that takes a whole number. CLI11's own would read 064 as octal, and an empty word as none.
void add_integer(CLI::App& command, const std::string& flag, const std::function<void(int)>& set,
                 const std::string& help);

/// The flags that every command takes.
struct CommonOptions {
  std::optional<Device> device;  ///< None is "auto".
  std::optional<int> threads;
  bool quiet = false;

  void add_to(CLI::App& command);
  /// Prints a line on the error stream, unless quiet.
  void note(std::string_view line) const;
  Context context_on(Device chosen) const { return Context({.device = chosen, .threads = threads}); }
};

}  // namespace vergence::cli
