#include "vergence/output_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>
#include <random>
#include <unordered_map>

#include "io/file_error.h"

namespace vergence {
namespace {

namespace fs = std::filesystem;
using io::system_cause;
using io::write_error;

/// Resolving links, even to a file that is not there yet, makes a write go through a link, not replace it.
fs::path resolve(const fs::path& name, std::error_code& error) {
  fs::path path = fs::absolute(name, error);
  std::error_code missing;
  // A loop of links has a status other than "not found".
  while (fs::is_symlink(path, missing) && fs::status(path, missing).type() == fs::file_type::not_found) {
    path = path.parent_path() / fs::read_symlink(path, error);
    if (error) break;
  }
  return error ? path : fs::weakly_canonical(path, error);
}

fs::path destination_of(const fs::path& name) {
  if (name.empty()) throw write_error<InvalidArgument>(name, "the name is empty");
  std::error_code error;
  fs::path destination = resolve(name, error);
  if (error) throw write_error(name, error);
  return destination;
}

/// Gives one text for all names of a file, whether it exists or is yet to be made.
class Identities {
 public:
  std::string of(const fs::path& name) {
    if (const auto inode = inode_of(name)) return *inode;
    // Resolving takes many system calls, and thousands of files share a few folders.
    std::error_code error;
    const auto [folder, is_new] = folders_.try_emplace(name.parent_path().string());
    if (is_new) folder->second = resolve(name.parent_path() / ".", error);
    fs::path path = folder->second / name.filename();
    if (fs::is_symlink(path, error)) path = resolve(path, error);
    if (folder->second.empty() || path.empty()) return "unresolved " + name.string();
    return inode_of(path).value_or(path.string());  // "missing/../file" resolves to a file that exists.
  }

 private:
  static std::optional<std::string> inode_of(const fs::path& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return std::nullopt;
    return fmt::format("{}:{}", status.st_dev, status.st_ino);
  }

  std::unordered_map<std::string, fs::path> folders_;
};

/// Beside the destination, since a rename cannot cross file systems.
fs::path temporary_name(const fs::path& destination) {
  std::random_device entropy;
  return destination.parent_path() /
         fmt::format(".vergence-{:016x}.tmp", std::uniform_int_distribution<std::uint64_t>()(entropy));
}

void discard(const fs::path& path) {
  std::error_code ignored;
  fs::remove(path, ignored);
}

void check_writable(const fs::path& name, const fs::path& destination, const fs::path& temporary) {
  std::error_code missing;
  const fs::file_status status = fs::status(destination, missing);
  if (fs::is_directory(status)) throw write_error(name, "it is a folder");
  if (fs::exists(status)) {
    if (!fs::is_regular_file(status)) throw write_error(name, "it is not a regular file");
    // A rename would replace a write-protected file without complaint.
    if (access(destination.c_str(), W_OK) != 0) throw write_error(name, system_cause());
  }
  if (!fs::is_directory(destination.parent_path(), missing)) {
    const std::string cause = fmt::format("there is no folder '{}'", destination.parent_path().string());
    throw IoError(write_error(name, cause).what(),
                  std::make_error_code(std::errc::no_such_file_or_directory));
  }
  // The trial file goes at once, so that a run killed while it works leaves nothing.
  const std::ofstream trial(temporary);
  if (!trial) throw write_error(name, system_cause());
  discard(temporary);
}

}  // namespace

void check_distinct_outputs(const std::vector<fs::path>& outputs, const std::vector<fs::path>& inputs) {
  if (outputs.size() + inputs.size() < 2) return;
  struct Use {
    const fs::path* name;
    bool is_input;
  };
  Identities identities;
  std::unordered_map<std::string, Use> uses;
  for (const fs::path& name : inputs) uses.try_emplace(identities.of(name), Use{&name, true});
  for (const fs::path& name : outputs) {
    const auto [entry, is_new] = uses.try_emplace(identities.of(name), Use{&name, false});
    if (is_new) continue;
    const std::string other = entry->second.name->string();
    throw write_error<InvalidArgument>(
        name,
        entry->second.is_input
            ? fmt::format("it would overwrite the input '{}'; choose another name", other)
            : fmt::format("it is the same file as the output '{}'; give each output its own name", other));
  }
}

OutputFiles::OutputFiles(const std::vector<fs::path>& outputs, const std::vector<fs::path>& inputs) {
  check_distinct_outputs(outputs, inputs);
  for (const fs::path& name : outputs) {
    const fs::path destination = destination_of(name);
    outputs_.push_back({name, destination, temporary_name(destination)});
    check_writable(name, destination, outputs_.back().temporary);
  }
}

OutputFiles::~OutputFiles() {
  for (const Output& output : outputs_) discard(output.temporary);
}

void OutputFiles::write(const fs::path& path, const std::function<void(std::ostream&)>& write_content) {
  const auto output = std::ranges::find(outputs_, path, &Output::name);
  if (output == outputs_.end()) throw write_error<InvalidArgument>(path, "it is not one of the outputs");
  output->written = false;

  std::ofstream stream(output->temporary, std::ios::binary);
  if (!stream) throw write_error(path, system_cause());
  std::error_code error;
  const fs::file_status replaced = fs::status(output->destination, error);
  if (fs::exists(replaced)) fs::permissions(output->temporary, replaced.permissions(), error);

  write_content(stream);
  stream.close();  // A full disk may show only when the last bytes are flushed.
  if (!stream) throw write_error(path, system_cause());
  output->written = true;
}

void OutputFiles::commit() {
  for (const Output& output : outputs_) {
    if (!output.written) throw write_error<InvalidArgument>(output.name, "it was given no content");
  }
  for (auto output = outputs_.begin(); output != outputs_.end(); ++output) {
    std::error_code error;
    fs::rename(output->temporary, output->destination, error);
    if (!error) continue;
    std::for_each(outputs_.begin(), output, [](const Output& renamed) { discard(renamed.destination); });
    throw write_error(output->name, error);
  }
  outputs_.clear();
}

}  // namespace vergence
