// The two ways in which a command fails. Only `main` turns them into exit codes.
#pragma once

#include <cerrno>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

namespace gcmap {

// The input or the command line is wrong, and nothing was written. The message gives place, cause and likely fix.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The machine failed a valid run: disk, GPU, memory, a lost rank.
struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The operating system refused a call. That says nothing about the contents of the file, which may be sound.
struct SystemError : MachineError {
  // `failure` is such as "cannot open a.h5", and `error_number` is the call's errno.
  SystemError(const std::string& failure, int error_number)
      : MachineError(failure + ": " + std::generic_category().message(error_number)), number(error_number) {}

  // Whether the path that the user gave is at fault, and not the machine.
  [[nodiscard]] bool is_bad_path() const {
    return number == ENOENT || number == ENOTDIR || number == EISDIR || number == EACCES || number == EPERM ||
           number == EROFS || number == ELOOP || number == ENAMETOOLONG;
  }

  int number;
};

// A file could be read, and its bytes are not what they should be.
struct FormatError : MachineError {
  using MachineError::MachineError;
};

// A second base of an error that every rank throws at the same point, so that the job can report it once and end in
// order. Any other error aborts a job of several ranks.
struct KnownToAll {};

template <class Error>
struct Agreed : Error, KnownToAll {
  using Error::Error;
};

inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace gcmap
