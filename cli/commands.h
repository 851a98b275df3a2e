#pragma once

#include <CLI/CLI.hpp>

namespace vergence::cli {

// Each adds a subcommand, which runs when `app` has parsed it.
void add_info_command(CLI::App& app);
void add_image_commands(CLI::App& app);  ///< flip, transpose, rotate and clahe.
void add_stereo_command(CLI::App& app);

}  // namespace vergence::cli
