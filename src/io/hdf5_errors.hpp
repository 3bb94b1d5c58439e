// Finds out why a call of HDF5 or MPI-IO failed: because of the operating system, or because of what the file holds.
#pragma once

#include <string>
#include <string_view>

#include "kernels/shared/portable.hpp"

namespace gcmap::io::h5 {

// Both functions take and return `status`, the result of an HDF5 call, which is negative after a failure. They use
// errno to find the cause, and clear it if they return. The message is "cannot ACTION LABEL: CAUSE".

// Throws SystemError or FormatError after a failure.
i64 check(i64 status, std::string_view action, std::string_view label);
// Throws SystemError if the operating system caused the failure, and otherwise returns the negative status. Use it to
// look up something that the file need not contain.
i64 check_system(i64 status, std::string_view action, std::string_view label);

// While this object exists, an I/O error in MPI-IO aborts the job at once. It is needed around H5Fopen, which deadlocks
// if rank 0 cannot read the start of the file: that rank waits in the collective close, while the others wait for it to
// broadcast what it read.
class AbortOnIoError {
 public:
  explicit AbortOnIoError(const std::string& path);
  ~AbortOnIoError();
  AbortOnIoError(const AbortOnIoError&) = delete;
  AbortOnIoError& operator=(const AbortOnIoError&) = delete;
};

}  // namespace gcmap::io::h5
