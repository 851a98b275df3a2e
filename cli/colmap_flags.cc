#include "colmap_flags.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <map>

#include "io/text_file.h"

namespace vergence::cli {
namespace {

using FlagTexts = std::map<std::string, std::string>;

/// An INI file's values by "section.key". CLI11's reader would split a path at its spaces.
FlagTexts read_project_file(const std::string& path) {
  io::TextReader file(path);
  FlagTexts values;
  std::string prefix;
  while (file.next_entry()) {
    const std::string_view line = io::trimmed(file.rest().substr(0, file.rest().find('#')));
    if (line.starts_with(';')) continue;
    if (line.starts_with('[') && line.ends_with(']')) {
      prefix = fmt::format("{}.", io::trimmed(line.substr(1, line.size() - 2)));
      continue;
    }
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) throw file.error("it must be [section] or name=value");
    values[prefix + std::string(io::trimmed(line.substr(0, equals)))] = io::trimmed(line.substr(equals + 1));
  }
  return values;
}

}  // namespace

int FlagValue::integer() const {
  if (const auto value = parse_number<int>(text)) return *value;
  throw must_be("a whole number of 32 bits");
}

double FlagValue::real() const {
  if (const auto value = parse_number<double>(text); value && !std::isnan(*value)) return *value;
  throw must_be("a number");
}

bool FlagValue::boolean() const {
  const std::string_view word = one_of({"0", "1", "false", "true", "no", "yes", "off", "on"});
  return word == "1" || word == "true" || word == "yes" || word == "on";
}

std::optional<int> FlagValue::positive_integer() const {
  return integer() > 0 ? std::optional(integer()) : std::nullopt;
}

std::string_view FlagValue::one_of(std::initializer_list<std::string_view> choices) const {
  for (const std::string_view choice : choices) {
    if (CLI::detail::to_lower(std::string(choice)) == CLI::detail::to_lower(text)) return choice;
  }
  throw must_be(fmt::format("one of {}", fmt::join(choices, ", ")));
}

WrongCall FlagValue::must_be(std::string_view accepted) const {
  return WrongCall(fmt::format("--{} is '{}', but must be {}", name, text, accepted));
}

ColmapFlags::ColmapFlags(CLI::App& command, std::string section)
    : command_(command), section_(std::move(section)) {
  command.add_option("--project_path")
      ->description("An INI file of these flags; the command line wins")
      ->type_name("FILE");
}

void ColmapFlags::honour(const std::string& name, const std::string& help, Setter set) {
  const Flag& flag = flags_.emplace_back(name.starts_with('.') ? section_ + name : name, std::move(set));
  command_.add_option("--" + flag.name)
      ->description(help)
      ->type_name("VALUE")
      ->group(flag.set ? "COLMAP's flags" : "COLMAP's flags that change nothing here");
}

void ColmapFlags::require(const std::string& name, const std::string& help, Setter set) {
  honour(name, help + " (required)", std::move(set));
  flags_.back().is_required = true;
}

void ColmapFlags::accept(std::initializer_list<const char*> names) {
  for (const char* name : names) honour(name, "", {});
}

std::vector<std::string> ColmapFlags::apply() const {
  const CLI::Option& project = *command_.get_option("--project_path");
  FlagTexts texts = project.empty() ? FlagTexts{} : read_project_file(project.results().back());
  // A project file also holds the options of COLMAP's other commands.
  for (const auto& [name, text] : texts) {
    if (name.starts_with(section_ + ".") && !std::ranges::contains(flags_, name, &Flag::name)) {
      throw WrongCall(fmt::format("'{}' sets {}, which is not one of this command's flags",
                                  project.results().back(), name));
    }
  }
  std::vector<std::string> without_effect;
  for (const Flag& flag : flags_) {
    const CLI::Option& option = *command_.get_option("--" + flag.name);
    if (option.count() > 1) throw WrongCall(fmt::format("--{} is given more than once", flag.name));
    const std::string& text = option.empty() ? texts[flag.name] : option.results().back();
    if (text.empty()) {
      if (flag.is_required) throw WrongCall(fmt::format("--{} is required", flag.name));
    } else if (flag.set) {
      flag.set({flag.name, text});
    } else {
      without_effect.push_back("--" + flag.name);
    }
  }
  return without_effect;
}

}  // namespace vergence::cli
