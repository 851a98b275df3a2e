#include <fmt/format.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include "commands.h"
#include "common_options.h"
#include "vergence/device.h"

namespace vergence::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_wrong_call = 2;

int fail(int status, const char* message) {
  std::cerr << "vergence: " << message << '\n';
  return status;
}

/// CLI11 takes the words in reverse, and would read a file named "[a,b]" as a list of two.
std::vector<std::string> words_for_parser(int argc, char** argv) {
  std::vector<std::string> words;
  for (int index = argc - 1; index > 0; --index) {
    const std::string word = argv[index];
    words.push_back(word.starts_with('[') && word.ends_with(']') ? "./" + word : word);
  }
  return words;
}

/// libvips would load its plug-ins for formats that are never read here, which doubles a small job's time.
void hide_vips_modules() { setenv("VIPSHOME", "/dev/null", /*overwrite=*/0); }

void run(int argc, char** argv) {
  hide_vips_modules();
  CLI::App app("Photographs to depth, on the GPU or the CPU.", "vergence");
  app.set_version_flag("--version", fmt::format("vergence {}", version()));
  app.require_subcommand(0, 1);  // With a minimum of 1, CLI11 does not name a mistyped command.
  add_info_command(app);
  add_image_commands(app);
  add_features_command(app);
  add_match_command(app);
  add_stereo_command(app);
  add_dense_command(app);
  add_colmap_commands(app);
  try {
    app.parse(words_for_parser(argc, argv));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::Success& request) {
    app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    throw WrongCall(fmt::format("{}\nSee 'vergence {}--help'.", error.what(),
                                chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
}

}  // namespace
}  // namespace vergence::cli

int main(int argc, char** argv) {
  using namespace vergence::cli;
  try {
    run(argc, argv);
    return 0;
  } catch (const WrongCall& error) {
    return fail(exit_wrong_call, error.what());
  } catch (const std::bad_alloc&) {
    return fail(exit_failure, "out of host memory");
  } catch (const std::exception& error) {
    return fail(exit_failure, error.what());
  }
}
