#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <vector>

namespace vergence {

/// Throws InvalidArgument if an output is an input or another output, by any name or link. The time taken
/// grows only linearly with the number of files.
void check_distinct_outputs(const std::vector<std::filesystem::path>& outputs,
                            const std::vector<std::filesystem::path>& inputs);

/// A job's outputs, which appear together or not at all. Each is written under a temporary name and
/// renamed by `commit`; whatever is not committed is removed.
class OutputFiles {
 public:
  /// Checks, before any work, that each output can be written (`IoError`), and that none is one of
  /// `inputs` or another output, by any name or link (`InvalidArgument`).
  explicit OutputFiles(const std::vector<std::filesystem::path>& outputs,
                       const std::vector<std::filesystem::path>& inputs = {});
  OutputFiles(const OutputFiles&) = delete;
  OutputFiles& operator=(const OutputFiles&) = delete;
  OutputFiles(OutputFiles&&) = delete;
  OutputFiles& operator=(OutputFiles&&) = delete;
  ~OutputFiles();

  /// Has `write_content` fill `path`, which is one of the outputs.
  void write(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write_content);

  /// Gives the outputs, which must all have been written, their names.
  void commit();

 private:
  struct Output {
    std::filesystem::path name;         ///< As the caller spelled it.
    std::filesystem::path destination;  ///< Absolute, with links resolved.
    std::filesystem::path temporary;
    bool written = false;
  };
  std::vector<Output> outputs_;
};

}  // namespace vergence
