#pragma once

#include <fcntl.h>

#include <array>

#include "io/file_test.h"

namespace vergence::test {

using Words = std::vector<std::string>;

struct Outcome {
  int status = 0;
  std::string output;
  std::string errors;
};

/// Runs the real program in the test's folder.
class ProgramTest : public FileTest {
 public:
  /// `prepare` runs in the child, just before the program does.
  Outcome run(Words words, const std::function<void()>& prepare = {}) const {
    return run_program(VERGENCE_PROGRAM, std::move(words), prepare);
  }

  /// The same for any program on the search path.
  Outcome run_program(const std::string& program, Words words,
                      const std::function<void()>& prepare = {}) const {
    words.insert(words.begin(), program);
    std::vector<char*> arguments;
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const fs::path output = folder / "standard-output";
    const fs::path errors = folder / "standard-error";

    const int status = status_in_child([&] {
      dup2(creat(output.c_str(), 0600), STDOUT_FILENO);
      dup2(creat(errors.c_str(), 0600), STDERR_FILENO);
      fs::current_path(folder);
      if (prepare) prepare();
      return execvp(arguments.front(), arguments.data());
    });
    Outcome outcome{status, file_bytes(output), file_bytes(errors)};
    fs::remove(output);
    fs::remove(errors);
    return outcome;
  }

  /// The program must exit with `status`, say all of `phrases` and leave no file behind.
  void expect_failure(const Words& words, int status, const Words& phrases,
                      const std::function<void()>& prepare = {}) const {
    SCOPED_TRACE(::testing::PrintToString(words));
    const Names before = names_in_folder();
    const Outcome outcome = run(words, prepare);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.errors, ::testing::StartsWith("vergence: "));
    for (const std::string& phrase : phrases) EXPECT_THAT(outcome.errors, ::testing::HasSubstr(phrase));
    EXPECT_EQ(names_in_folder(), before);
  }

  /// What the program writes to its error stream when that is a terminal.
  std::string terminal_text(const Words& words) const {
    const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
    std::array<char, 1024> text{};
    EXPECT_TRUE(grantpt(terminal) == 0 && unlockpt(terminal) == 0 &&
                ptsname_r(terminal, text.data(), text.size()) == 0);
    const int program_side = open(text.data(), O_WRONLY | O_NOCTTY);
    EXPECT_EQ(run(words, [&] { dup2(program_side, STDERR_FILENO); }).status, 0);
    const ssize_t count = read(terminal, text.data(), text.size());
    close(program_side);
    close(terminal);
    return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))};
  }
};

}  // namespace vergence::test
