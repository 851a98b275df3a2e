#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <ostream>
#include <span>

#include "vergence/image.h"

namespace vergence::cli {

/// Writes numbers in the fewest digits that read back the same, whatever the locale.
class CsvWriter {
 public:
  explicit CsvWriter(std::ostream& file) : file_(file) {}

  template <class T>
  void add(const T& value) {
    if (line_.size() > 0) line_.push_back(',');
    fmt::format_to(fmt::appender(line_), "{}", value);
  }

  /// Each value in a row of an image on the host.
  template <class T>
  void add_row(const Image<T>& table, std::int64_t row) {
    for (const T value : std::span(table.row(row), table.width())) add(value);
  }

  void end_line() {
    line_.push_back('\n');
    file_.write(line_.data(), std::ssize(line_));
    line_.clear();
  }

 private:
  std::ostream& file_;
  fmt::memory_buffer line_;
};

}  // namespace vergence::cli
