// The two kinds of failure, bad input and a failing machine. Only `main` turns them into exit codes.
#pragma once

#include <cerrno>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

namespace gcmap {

// The input or the command line is wrong, and nothing was written. The message gives the location, the cause and the
// likely fix.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A valid run failed because of the machine: a disk, a GPU, memory or a lost rank.
struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A system call failed. This does not mean that the file is damaged: its contents may be intact.
struct SystemError : MachineError {
  // `failure` is a text such as "cannot open a.h5", and `error_number` is the errno of the call.
  SystemError(const std::string& failure, int error_number)
      : MachineError(failure + ": " + std::generic_category().message(error_number)), number(error_number) {}

  // Whether the path that the user gave is at fault, and not the machine.
  [[nodiscard]] bool is_bad_path() const {
    return number == ENOENT || number == ENOTDIR || number == EISDIR || number == EACCES || number == EPERM ||
           number == EROFS || number == ELOOP || number == ENAMETOOLONG;
  }

  int number;
};

// A file could be read, but its contents are invalid.
struct FormatError : MachineError {
  using MachineError::MachineError;
};

// Marks an error that every rank throws at the same point, so that the job can print it once and finalise MPI normally.
// Any other error ends a job of several ranks with MPI_Abort. Throw Agreed<Error> to add the mark.
struct KnownToAll {};

template <class Error>
struct Agreed : Error, KnownToAll {
  using Error::Error;
};

inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace gcmap
