// A record says what some files were made from, and what they held when they were written.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "dense/digest.h"
#include "vergence/mvs.h"
#include "vergence/output_files.h"

namespace vergence::reconstruction {

struct Record {
  /// Lines of text. Files are reused only if these match.
  std::string made_from{};
  /// By each file's role, which is a word such as "depth".
  std::map<std::string, Digest> contents{};
  /// Those of PatchMatch, so that reused maps can still explain an empty cloud.
  Rejections rejections{};

  /// Whether `file` is there, and is what was written for `role`.
  bool describes(const std::string& role, const std::filesystem::path& file) const;
};

/// Empty if it is missing or damaged. One of another version of the format has no `made_from`.
Record read_record(const std::filesystem::path& path);

/// Writes files and their record. Wherever the process is killed, each file is missing or is described by
/// the record beside it, and so never looks like another program's.
class RecordedFiles {
 public:
  RecordedFiles(std::filesystem::path record_path, std::vector<std::filesystem::path> files,
                Record record = {});

  void write(const std::string& role, const std::filesystem::path& file,
             const std::function<void(std::ostream&)>& write_content);
  void commit();

 private:
  std::filesystem::path record_path_;
  std::vector<std::filesystem::path> files_;
  Record record_;
  OutputFiles outputs_;
};

/// Throws the IoError, with the code `file_exists`, that refuses to replace other programs' `files`.
[[noreturn]] void refuse_to_replace(const std::vector<std::filesystem::path>& files);

}  // namespace vergence::reconstruction
