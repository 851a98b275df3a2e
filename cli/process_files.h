#pragma once

#include <string>
#include <vector>

#include "common_options.h"
#include "image_operations.h"

namespace vergence::cli {

/// The arguments that all commands from images to images take.
struct FileArguments {
  CommonOptions common;
  std::vector<std::string> inputs;
  std::string output;
  int quality = WriteOptions{}.quality;
  bool overwrite = false;
};

/// Reads, changes and writes each input. A file that fails is reported, and throws once the rest are done.
void process_files(const FileArguments& arguments, const ImageOperation& operation);

}  // namespace vergence::cli
