#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace vergence {

/// Base of every exception that the library throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A shape, an option or a value in the data is not accepted.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// An element type is not accepted.
class InvalidType : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// A job needs more memory than its device can give.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// A GPU cannot be had, or a CUDA call failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The context's `should_stop` ended a call.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// A file cannot be read or written.
class IoError : public Error {
 public:
  explicit IoError(const std::string& message, std::error_code code = {}) : Error(message), code_(code) {}

  /// The system's reason, if it gave one.
  std::error_code code() const { return code_; }

 private:
  std::error_code code_;
};

}  // namespace vergence
