// Text files that are read a line and a word at a time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "io/parse_number.h"
#include "vergence/error.h"

namespace vergence::io {

/// Without white space at either end.
std::string_view trimmed(std::string_view text);

/// Reads UTF-8, with or without a byte order mark and carriage returns. Errors name the file and the line.
class TextReader {
 public:
  explicit TextReader(std::filesystem::path path);

  /// Moves to the next line, whatever it holds. False at the end of the file.
  bool next_line();
  /// Moves to the next line that is neither blank nor a # comment.
  bool next_entry();

  /// What is left of the line, trimmed.
  std::string_view rest() const { return rest_; }
  /// The comments that `next_entry` has passed before the first entry.
  const std::string& heading() const { return heading_; }

  /// `what` names the word in an error, as in "the camera's id".
  std::string_view word(std::string_view what);

  template <class Number>
  Number number(std::string_view what) {
    const std::string_view text = word(what);
    if (const auto value = parse_number<Number>(text)) return *value;
    throw not_a_number(what, text, std::is_integral_v<Number>);
  }

  IoError error(std::string_view cause) const;

 private:
  IoError not_a_number(std::string_view what, std::string_view text, bool whole) const;

  std::filesystem::path path_;
  std::ifstream file_;
  std::string line_;
  std::string_view rest_;
  std::string heading_;
  bool in_heading_ = true;
  std::int64_t line_number_ = 0;
};

}  // namespace vergence::io
