#pragma once

#include <unistd.h>

#include <iostream>
#include <string_view>

namespace vergence::cli {

/// Names the current stage on one line of a terminal's error stream, and wipes the line at the end.
class Progress {
 public:
  explicit Progress(bool quiet) : visible_(!quiet && isatty(STDERR_FILENO) != 0) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  Progress(Progress&&) = delete;
  Progress& operator=(Progress&&) = delete;
  ~Progress() { show(""); }

  void show(std::string_view stage) const {
    if (visible_) std::cerr << "\r\033[K" << stage;
  }

 private:
  bool visible_;
};

}  // namespace vergence::cli
