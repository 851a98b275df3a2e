#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

namespace vergence::cli {

// Each adds a subcommand, which runs when `app` has parsed it.
void add_info_command(CLI::App& app);
void add_image_commands(CLI::App& app);  ///< flip, transpose, rotate and clahe.
void add_features_command(CLI::App& app);
void add_match_command(CLI::App& app);
void add_stereo_command(CLI::App& app);
void add_dense_command(CLI::App& app);
void add_colmap_commands(CLI::App& app);  ///< patch_match_stereo and stereo_fusion.

/// Adds --preset, for an enumeration of `fast` and `accurate`.
template <class Preset>
void add_preset(CLI::App& command, Preset& preset) {
  const auto set = [&preset](const std::string& name) {
    preset = name == "fast" ? Preset::fast : Preset::accurate;
  };
  command.add_option_function<std::string>("--preset", set, "Speed or quality (default: accurate)")
      ->check(CLI::IsMember({"fast", "accurate"}));
}

/// Adds a flag that may name a file.
template <class Path>
CLI::Option* add_optional_file(CLI::App& command, const std::string& flag, std::optional<Path>& path,
                               const std::string& help) {
  return command
      .add_option_function<std::string>(
          flag, [&path](const std::string& name) { path = name; }, help)
      ->type_name("FILE");
}

}  // namespace vergence::cli
