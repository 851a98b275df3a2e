#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "vergence/error.h"

namespace vergence::io {

template <class Exception = IoError>
Exception read_error(const std::filesystem::path& path, std::string_view cause) {
  return Exception(fmt::format("cannot read '{}': {}", path.string(), cause));
}

template <class Exception = IoError>
Exception write_error(const std::filesystem::path& path, std::string_view cause) {
  return Exception(fmt::format("cannot write '{}': {}", path.string(), cause));
}

inline IoError read_error(const std::filesystem::path& path, std::error_code cause) {
  return IoError(read_error(path, cause.message()).what(), cause);
}

inline IoError write_error(const std::filesystem::path& path, std::error_code cause) {
  return IoError(write_error(path, cause.message()).what(), cause);
}

inline IoError several_pages(const std::filesystem::path& path, std::uint64_t count) {
  return read_error(path, fmt::format("it has {} pages; a file must hold exactly one image", count));
}

/// Unlike `std::filesystem::exists`, it leaves any other fault for the reader or the writer to name.
inline bool is_present(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::status(path, ignored).type() != std::filesystem::file_type::not_found;
}

/// Why the last system call failed.
inline std::error_code system_cause() { return {errno, std::generic_category()}; }

}  // namespace vergence::io
