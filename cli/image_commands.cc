// The flags of flip, transpose, rotate and clahe.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "checked_flags.h"
#include "commands.h"
#include "process_files.h"

namespace vergence::cli {
namespace {

/// Adds a command with the shared flags. `operation` is called once all flags are parsed.
CLI::App& add_command(CLI::App& app, const std::string& name, const std::string& help,
                      const std::function<ImageOperation()>& operation) {
  const auto arguments = std::make_shared<FileArguments>();
  const auto set_quality = [arguments](int quality) {
    if (quality < 1 || quality > 100) throw bad_value("--quality", std::to_string(quality), "from 1 to 100");
    arguments->quality = quality;
  };
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("IN", arguments->inputs, "JPEG, PNG, TIFF, PNM or PFM images")
      ->type_name("FILE")
      ->required();
  command.add_option("-o,--output", arguments->output, "A file, or for several inputs a folder")
      ->type_name("OUT")
      ->required();
  add_integer(command, "--quality", set_quality, "JPEG quality, from 1 to 100 (default: 95)");
  command.add_flag("--overwrite", arguments->overwrite,
                   "Replace files that are already in the output folder");
  arguments->common.add_to(command);
  command.callback([arguments, operation] { process_files(*arguments, operation()); });
  return command;
}

/// Adds a command whose one flag of its own picks the operation.
void add_choice_command(CLI::App& app, const std::string& name, const std::string& help,
                        const std::string& flag, const std::string& flag_help,
                        const std::vector<std::pair<std::string, ImageOperation>>& choices) {
  const auto chosen = std::make_shared<ImageOperation>();
  std::vector<std::string> words(choices.size());
  std::ranges::transform(choices, words.begin(), [](const auto& choice) { return choice.first; });
  const auto choose = [=](const std::string& word) {
    const auto found = std::ranges::find(words, word);
    if (found == words.end()) throw bad_value(flag, word, fmt::format("one of {}", fmt::join(words, ", ")));
    *chosen = choices[found - words.begin()].second;
  };
  add_command(app, name, help, [chosen] { return *chosen; })
      .add_option_function<std::string>(flag, choose, flag_help)
      ->type_name(fmt::format("{}", fmt::join(words, "|")))
      ->required();
}

// Each returns whether the text has the right form.
bool parse_clip_limit(std::string_view text, ClaheOptions& options) {
  const auto limit = parse_number<double>(text);
  if (limit) options.clip_limit = *limit;
  return limit.has_value();
}

bool parse_tiles(std::string_view text, ClaheOptions& options) {
  const auto counts = parse_pair<int>(text, 'x');
  if (counts) options.tiles = {counts->first, counts->second};
  return counts.has_value();
}

bool parse_range(std::string_view text, ClaheOptions& options) {
  if (text == "auto") options.range = AutoRange{};
  if (const auto ends = parse_pair<double>(text, ',')) options.range = ValueRange{ends->first, ends->second};
  return options.range.has_value();
}

bool parse_bins(std::string_view text, ClaheOptions& options) {
  options.bins = parse_number<int>(text);
  return options.bins.has_value();
}

void add_clahe_command(CLI::App& app) {
  const auto options = std::make_shared<ClaheOptions>();
  CLI::App& command = add_command(app, "clahe", "Bring out local contrast by adaptive histogram equalisation",
                                  [options] { return clahe_operation(*options); });
  const auto add_flag = [&](const char* flag, const char* form, auto parse, const char* accepted,
                            const char* help) {
    add_checked_flag(
        command, {flag, form, accepted, help}, [=](std::string_view text) { return parse(text, *options); },
        [=] { check_clahe(*options); });
  };
  add_flag("--clip-limit", "LIMIT", parse_clip_limit, "a number",
           "Limits the gain in contrast; 0 is no limit (default: 2)");
  add_flag("--tiles", "COLUMNSxROWS", parse_tiles, "COLUMNSxROWS, such as 8x8",
           "The grid of tiles (default: 8x8)");
  add_flag("--range", "auto|LOW,HIGH", parse_range, "auto or LOW,HIGH",
           "The values to equalise (default: all of an integer type's, and auto for floats)");
  add_flag("--bins", "N", parse_bins, "a whole number",
           "Histogram bins (default: 256, but 65536 for 16 bits without --range)");
}

}  // namespace

void add_image_commands(CLI::App& app) {
  add_choice_command(app, "flip", "Mirror images", "--axis", "horizontal swaps left and right",
                     {{"horizontal", flip_operation(FlipAxis::horizontal)},
                      {"vertical", flip_operation(FlipAxis::vertical)},
                      {"both", flip_operation(FlipAxis::both)}});
  add_command(app, "transpose", "Swap the rows and columns of images", transpose_operation);
  add_choice_command(
      app, "rotate", "Turn images by quarter turns", "--degrees", "Counter-clockwise",
      {{"90", rotate_operation(1)}, {"180", rotate_operation(2)}, {"270", rotate_operation(3)}});
  add_clahe_command(app);
}

}  // namespace vergence::cli
