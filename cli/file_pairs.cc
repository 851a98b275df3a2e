#include "file_pairs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <unordered_map>

#include "common_options.h"
#include "io/formats.h"
#include "vergence/output_files.h"

namespace vergence::cli {
namespace {

namespace fs = std::filesystem;

void make_writable_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (!error) return;
  throw IoError(fmt::format("cannot write to the folder '{}': {}", folder.string(), error.message()), error);
}

/// Also of "folder/", whose mistaken use as an input must not look like a clash of outputs.
fs::path last_name(const fs::path& path) {
  return (path.has_filename() ? path : path.parent_path()).filename();
}

}  // namespace

void FilePairs::check_vacant(std::size_t index) const {
  std::error_code missing;
  if (may_replace || !fs::is_regular_file(outputs[index], missing)) return;
  throw WrongCall(fmt::format("'{}' exists; add --overwrite to replace files in the output folder",
                              outputs[index].string()));
}

FilePairs pair_files(const std::vector<std::string>& inputs, const fs::path& output, bool overwrite) {
  if (output.empty()) throw WrongCall("-o is empty, but must name a file or a folder");
  std::error_code missing;
  const fs::file_status status = fs::status(output, missing);
  FilePairs files;
  files.inputs.assign(inputs.begin(), inputs.end());
  files.output_is_named = inputs.size() == 1 && output.has_filename() && !fs::is_directory(status);
  files.may_replace = overwrite || files.output_is_named;
  if (!files.output_is_named && fs::exists(status) && !fs::is_directory(status)) {
    throw WrongCall(
        fmt::format("-o is the file '{}', but with several inputs must be a folder", output.string()));
  }
  if (!files.output_is_named && !fs::exists(status) && io::has_image_extension(output)) {
    throw WrongCall(fmt::format(
        "-o is the image name '{}', but with several inputs must be a folder; end it in '/' to make one",
        output.string()));
  }
  std::unordered_map<std::string, const fs::path*> input_by_output;
  for (const fs::path& input : files.inputs) {
    files.outputs.push_back(files.output_is_named ? output : output / last_name(input));
    const auto [earlier, is_new] = input_by_output.try_emplace(files.outputs.back().string(), &input);
    if (is_new) continue;
    throw WrongCall(fmt::format("'{}' and '{}' would both be written to '{}'", earlier->second->string(),
                                input.string(), earlier->first));
  }
  from_command_line([&] { check_distinct_outputs(files.outputs, files.inputs); });
  for (std::size_t index = 0; index < inputs.size(); ++index) files.check_vacant(index);
  if (!files.output_is_named) make_writable_folder(output);
  return files;
}

}  // namespace vergence::cli
