// Flags as COLMAP has them: each takes a value, which may also come from a project file.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common_options.h"

namespace vergence::cli {

/// A flag's value. Each reading of it throws WrongCall if it does not fit.
struct FlagValue {
  std::string name;
  std::string text;

  int integer() const;
  double real() const;
  bool boolean() const;
  /// None for COLMAP's -1, or anything else that is not positive.
  std::optional<int> positive_integer() const;
  /// The one of `choices` that it is, in any case.
  std::string_view one_of(std::initializer_list<std::string_view> choices) const;

  WrongCall must_be(std::string_view accepted) const;
};

class ColmapFlags {
 public:
  using Setter = std::function<void(const FlagValue&)>;

  /// Adds --project_path to `command`. `section` starts the names of the command's own flags.
  ColmapFlags(CLI::App& command, std::string section);

  /// Names lack the dashes. One that starts with a dot is in the section.
  void honour(const std::string& name, const std::string& help, Setter set);
  void require(const std::string& name, const std::string& help, Setter set);
  /// Flags that change nothing here.
  void accept(std::initializer_list<const char*> names);

  /// Once the command line is parsed, calls the setter of each flag that it or the project file gives, in
  /// the order that they were added. Returns the accepted flags that were given.
  std::vector<std::string> apply() const;

 private:
  struct Flag {
    std::string name;
    Setter set;
    bool is_required = false;
  };

  CLI::App& command_;
  std::string section_;
  std::vector<Flag> flags_;
};

}  // namespace vergence::cli
