#include "common_options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <string>

namespace vergence::cli {

void add_integer(CLI::App& command, const std::string& flag, const std::function<void(int)>& set,
                 const std::string& help) {
  const auto parse = [flag, set](const std::string& text) {
    const std::optional<int> value = parse_number<int>(text);
    if (!value) throw WrongCall(fmt::format("{} is '{}', but must be a whole number of 32 bits", flag, text));
    set(*value);
  };
  command.add_option_function<std::string>(flag, parse, help)->type_name("N");
}

void CommonOptions::add_to(CLI::App& command) {
  const auto set_device = [this](const std::string& text) {
    if (text == "auto") return;
    try {
      device = parse_device(text);
    } catch (const InvalidArgument&) {
      throw WrongCall(fmt::format("--device is '{}', but must be auto, cpu, cuda or cuda:N", text));
    }
  };
  const auto set_threads = [this](int count) {
    if (count < 1) throw WrongCall(fmt::format("--threads is {}, but must be at least 1", count));
    threads = count;
  };
  command.add_option_function<std::string>("--device", set_device, "Where to work (default: auto)")
      ->type_name("auto|cpu|cuda[:N]");
  add_integer(command, "--threads", set_threads, "The most CPU threads (default: all)");
  command.add_flag("--quiet", quiet, "Print no progress, notes or summary");
}

void CommonOptions::note(std::string_view line) const {
  if (!quiet) fmt::print(stderr, "vergence: {}\n", line);
}

}  // namespace vergence::cli
