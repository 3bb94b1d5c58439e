#include "io/hdf5_errors.hpp"

#include <fmt/format.h>
#include <hdf5.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "comm/world.hpp"

namespace gcmap::io::h5 {
namespace {

// What HDF5's error stack says about the last call that failed.
struct ErrorStack {
  std::string innermost = "no cause given";
  int error_number = 0;  // the errno of a failed system call, or 0
};

ErrorStack read_error_stack() {
  const auto note = [](unsigned depth, const H5E_error2_t* error, void* data) {
    auto& stack = *static_cast<ErrorStack*>(data);
    const std::string text = error->desc != nullptr ? error->desc : "";
    if (depth == 0) stack.innermost = text;
    if (depth == 0 && error->maj_num == H5E_RESOURCE) stack.error_number = ENOMEM;
    constexpr std::string_view kErrnoPrefix = "errno = ";  // HDF5 reports errno only inside the text of the message
    if (const size_t at = text.rfind(kErrnoPrefix); at != std::string::npos) {
      stack.error_number = std::atoi(&text[at + kErrnoPrefix.size()]);
    }
    return herr_t{0};
  };
  ErrorStack stack;
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note, &stack);
  return stack;
}

// MPI-IO and parts of HDF5 report only that something failed. errno then holds the cause, but it may also hold a
// harmless value left by a call that was expected to fail. So this returns errno only if it is a serious error.
int serious_errno() {
  constexpr std::array kSerious{ENOSPC, EDQUOT, EFBIG,  EIO,    EACCES,    EROFS,     EISDIR,
                                ESTALE, EMFILE, ENFILE, ENOMEM, ETIMEDOUT, ESHUTDOWN, ENOTCONN};
  return std::ranges::count(kSerious, errno) > 0 ? errno : 0;
}

const std::string* path_being_opened = nullptr;  // non-null while an AbortOnIoError exists

void abort_on_io_error(MPI_File* /*file*/, int* /*code*/, ...) {
  const int number = serious_errno();
  if (path_being_opened == nullptr || number == 0) return;
  fmt::print(stderr, "gcmap: {}\n", SystemError("cannot open " + *path_being_opened, number).what());
  comm::World::everyone().abort(EXIT_FAILURE);
}

}  // namespace

i64 check(i64 status, std::string_view action, std::string_view label) {
  if (check_system(status, action, label) >= 0) return status;
  throw FormatError(fmt::format("cannot {} {}: {}", action, label, read_error_stack().innermost));
}

i64 check_system(i64 status, std::string_view action, std::string_view label) {
  if (status < 0) {
    for (const int number : {serious_errno(), read_error_stack().error_number}) {
      if (number != 0) throw SystemError(fmt::format("cannot {} {}", action, label), number);
    }
  }
  errno = 0;
  return status;
}

AbortOnIoError::AbortOnIoError(const std::string& path) {
  static const MPI_Errhandler handler = [] {
    MPI_Errhandler made = MPI_ERRHANDLER_NULL;
    MPI_File_create_errhandler(abort_on_io_error, &made);
    return made;
  }();
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);  // files inherit the handler of MPI_FILE_NULL when they are opened
  path_being_opened = &path;
}

AbortOnIoError::~AbortOnIoError() { path_being_opened = nullptr; }

}  // namespace gcmap::io::h5
