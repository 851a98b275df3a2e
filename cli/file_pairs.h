#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace vergence::cli {

/// Each input with its output, at the same index.
struct FilePairs {
  std::vector<std::filesystem::path> inputs;
  std::vector<std::filesystem::path> outputs;
  bool output_is_named = false;  ///< `-o` is the one output, not a folder.
  bool may_replace = false;

  /// Throws WrongCall if this output would replace a file that it may not.
  void check_vacant(std::size_t index) const;
};

/// Checks the names against each other and against the files that exist, and then makes the output folder.
FilePairs pair_files(const std::vector<std::string>& inputs, const std::filesystem::path& output,
                     bool overwrite);

}  // namespace vergence::cli
