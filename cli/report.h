#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "file_pairs.h"
#include "progress.h"

namespace vergence::cli {

/// Tells the user how a run over many files goes. Any thread may report a file, by its index.
class Report {
 public:
  Report(const FilePairs& files, bool quiet) : files_(files), quiet_(quiet), progress_(quiet) {}

  void stage(std::size_t file, std::string_view doing);
  void success(std::size_t file, const std::vector<std::string>& notes);
  /// Printed at once, even when quiet.
  void failure(std::size_t file, const std::string& message);

  /// Prints each note once, with the files that it is about. Returns the number of failures.
  std::size_t finish();

 private:
  std::string quoted_name(std::size_t file) const;

  const FilePairs& files_;
  bool quiet_;
  std::mutex mutex_;
  Progress progress_;
  std::size_t successes_ = 0;
  std::size_t failures_ = 0;
  std::map<std::string, std::set<std::size_t>> files_by_note_;
};

}  // namespace vergence::cli
