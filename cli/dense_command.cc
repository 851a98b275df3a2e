#include <fmt/format.h>

#include <filesystem>
#include <memory>
#include <string>

#include "commands.h"
#include "workspace_job.h"

namespace vergence::cli {
namespace {

struct DenseArguments {
  CommonOptions common;
  DenseOptions options;
  std::string workspace;
};

void run_dense(const DenseArguments& arguments) {
  const DenseOptions& options = arguments.options;
  const auto& output = options.cloud.output;
  if (output && CLI::detail::to_lower(output->extension()) != ".ply") {
    throw WrongCall(fmt::format("--output is '{}', but must end in .ply", output->string()));
  }
  const auto run = [&](Context& context, const DenseCallbacks& callbacks) {
    return dense(context, arguments.workspace, options, callbacks);
  };
  run_workspace_job(arguments.common, {arguments.workspace, options.patch_match.preset,
                                       options.patch_match.max_image_size, run});
}

}  // namespace

void add_dense_command(CLI::App& app) {
  const auto arguments = std::make_shared<DenseArguments>();
  DenseOptions& options = arguments->options;
  CLI::App& command =
      *app.add_subcommand("dense", "Make depth maps and a cloud from an undistorted COLMAP workspace");
  command
      .add_option("WORKSPACE", arguments->workspace,
                  "What 'colmap image_undistorter' made, with images/ and sparse/")
      ->type_name("FOLDER")
      ->required();
  add_optional_file(command, "-o,--output", options.cloud.output,
                    "The cloud, as .ply (default: WORKSPACE/fused.ply)");
  add_preset(command, options.patch_match.preset);
  add_integer(
      command, "--max-image-size", [&options](int value) { options.patch_match.max_image_size = value; },
      "The longest side of a map, in pixels (default: the image's)");
  add_min_views(command, [&options](int value) { options.fusion.min_views = value; });
  add_optional_file(command, "--preview", options.cloud.preview,
                    "A picture of the cloud, as .png, .jpg, .tif or .ppm");
  command.add_flag("--overwrite", options.overwrite,
                   "Replace another program's maps and its WORKSPACE/fused.ply");
  arguments->common.add_to(command);
  command.callback([arguments] { run_dense(*arguments); });
}

}  // namespace vergence::cli
