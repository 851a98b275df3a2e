#include "io/text_file.h"

#include <algorithm>

#include "io/file_error.h"

namespace vergence::io {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

bool is_space(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

TextReader::TextReader(std::filesystem::path path) : path_(std::move(path)), file_(path_) {
  if (!file_) throw read_error(path_, system_cause());
}

bool TextReader::next_line() {
  rest_ = {};
  if (!std::getline(file_, line_)) {
    if (file_.bad()) throw read_error(path_, system_cause());
    return false;
  }
  if (++line_number_ == 1 && line_.starts_with(byte_order_mark)) line_.erase(0, byte_order_mark.size());
  rest_ = trimmed(line_);
  if (rest_.contains('\0')) throw error("it is not UTF-8 text; save the file as UTF-8");
  if (rest_.contains('\r')) throw error("lines end in CR alone; save the file with LF or CR LF");
  return true;
}

bool TextReader::next_entry() {
  while (next_line()) {
    if (!rest_.empty() && !rest_.starts_with('#')) {
      in_heading_ = false;
      return true;
    }
    if (in_heading_) heading_.append(rest_).push_back('\n');
  }
  return false;
}

std::string_view TextReader::word(std::string_view what) {
  if (rest_.empty()) throw error(fmt::format("{} is missing; is the file cut off?", what));
  const std::string_view found(rest_.begin(), std::ranges::find_if(rest_, is_space));
  rest_ = trimmed(rest_.substr(found.size()));
  return found;
}

IoError TextReader::error(std::string_view cause) const {
  return read_error(path_, fmt::format("line {}: {}", line_number_, cause));
}

IoError TextReader::not_a_number(std::string_view what, std::string_view text, bool whole) const {
  return error(fmt::format("{} is '{}', but must be {}", what, text.substr(0, 40),
                           whole ? "a whole number in range" : "a number such as -1.5"));
}

}  // namespace vergence::io
