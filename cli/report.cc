#include "report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace vergence::cli {

void Report::stage(std::size_t file, std::string_view doing) {
  const std::scoped_lock lock(mutex_);
  // A line that wraps could not be wiped.
  progress_.show(fmt::format("[{}/{}] {} {:.40}", successes_ + failures_ + 1, files_.inputs.size(), doing,
                             files_.inputs[file].filename().string()));
}

void Report::success(std::size_t file, const std::vector<std::string>& notes) {
  const std::scoped_lock lock(mutex_);
  ++successes_;
  for (const std::string& note : notes) files_by_note_[note].insert(file);
}

void Report::failure(std::size_t file, const std::string& message) {
  const std::scoped_lock lock(mutex_);
  ++failures_;
  progress_.show("");
  const std::string name = quoted_name(file);
  fmt::print(stderr, "vergence: {}{}\n", message.contains(name) ? "" : name + ": ", message);
}

std::size_t Report::finish() {
  constexpr std::size_t most_names = 3;
  progress_.show("");
  if (quiet_) return failures_;
  for (const auto& [note, files] : files_by_note_) {
    std::vector<std::string> names;
    for (auto file = files.begin(); file != files.end() && names.size() < most_names; ++file) {
      names.push_back(quoted_name(*file));
    }
    const std::size_t unnamed = files.size() - names.size();
    fmt::print(stderr, "vergence: {}{}: {}\n", fmt::join(names, ", "),
               unnamed == 0 ? "" : fmt::format(" and {} more", unnamed), note);
  }
  return failures_;
}

std::string Report::quoted_name(std::size_t file) const {
  return fmt::format("'{}'", files_.inputs[file].string());
}

}  // namespace vergence::cli
