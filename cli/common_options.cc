#include "common_options.h"

#include <fmt/format.h>

#include <string>

namespace vergence::cli {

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
  command.add_option_function<int>("--threads", set_threads, "The most CPU threads (default: all)")
      ->type_name("N");
  command.add_flag("--quiet", quiet, "Print no progress, notes or summary");
}

}  // namespace vergence::cli
