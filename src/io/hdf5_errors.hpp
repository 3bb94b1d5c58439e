// Finds out why a call of HDF5 or MPI-IO failed: because of the operating system, or because of what the file holds.
#pragma once

#include <string>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace gcmap::io::h5 {

// Both return `status`, the result of an HDF5 call, which is negative after a failure. They read errno, and clear it.
// The message is "cannot ACTION LABEL", and the cause.

// Throws SystemError or FormatError after a failure.
i64 check(i64 status, std::string_view action, std::string_view label);
// Throws SystemError only. For calls whose answer the caller can do without, if the file does not hold it.
i64 check_system(i64 status, std::string_view action, std::string_view label);

// While this lives, a failure of MPI-IO ends the job on the spot. If rank 0 cannot read the start of a file, H5Fopen
// never returns: that rank waits to close the file, and the others wait for what it was to read.
class AbortOnIoError {
 public:
  explicit AbortOnIoError(const std::string& path);
  ~AbortOnIoError();
  AbortOnIoError(const AbortOnIoError&) = delete;
  AbortOnIoError& operator=(const AbortOnIoError&) = delete;
};

}  // namespace gcmap::io::h5
