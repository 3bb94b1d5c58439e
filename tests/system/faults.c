/* A fault-injection library for LD_PRELOAD. It acts at the Nth call on a file in the working directory, and is
 * controlled by environment variables:
 *
 *   FAULT         "full" fails that call and all later ones with ENOSPC. "error N" fails only that call, with errno N;
 *                 MPI-IO retries a failed open, so its retry is failed too. A number is a signal to send to the process
 *   FAULT_CALLS   which calls are counted: "write" (the default, for all calls that change a file), "fallocate",
 *                 "read", "open" or "stat"
 *   FAULT_AT      N, counted from 1
 *   FAULT_FILE    count only calls on files whose name ends with this (default: all files)
 *   FAULT_RANK    count only calls on this rank (default 0)
 *   FAULT_THREAD  if set, count only calls from threads other than the main thread
 *
 * The first call that it fails is reported on standard error. It can also simulate other machines:
 *
 *   FAKE_MEMORY_LIMIT  a file to read in place of every cgroup's memory.max
 *   FAKE_OLD_MPI       MPI does not provide MPI_THREAD_MULTIPLE
 *   FAKE_STUCK_NCCL    ncclCommDestroy never returns
 */
#undef _FORTIFY_SOURCE
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static const char* setting(const char* name, const char* otherwise) {
  const char* value = getenv(name);
  return value ? value : otherwise;
}

static bool ends_with(const char* text, const char* end) {
  return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static bool counts(const char* call) { return getenv("FAULT") && strcmp(call, setting("FAULT_CALLS", "write")) == 0; }

/* Relative paths count as being in the working directory. */
static bool is_in_working_directory(const char* path) {
  char folder[PATH_MAX];
  if (path[0] != '/') return true;
  return getcwd(folder, sizeof folder) && strncmp(path, folder, strlen(folder)) == 0 && path[strlen(folder)] == '/';
}

static bool fails_for(const char* call, const char* path, bool is_from_mpi) {
  static _Atomic long calls;
  if (!counts(call) || strcmp(setting("OMPI_COMM_WORLD_RANK", "0"), setting("FAULT_RANK", "0")) != 0) return false;
  if (!is_in_working_directory(path) || !ends_with(path, setting("FAULT_FILE", ""))) return false;
  if (getenv("FAULT_THREAD") && gettid() == getpid()) return false;
  const long past = ++calls - atol(setting("FAULT_AT", "1"));
  const char* fault = setting("FAULT", "");
  const bool is_full = strcmp(fault, "full") == 0;
  if (past < 0 || (past > 0 && !is_full && !(past == 1 && is_from_mpi))) return false;
  if (atoi(fault) != 0) {
    kill(getpid(), atoi(fault));
    return false;
  }
  if (past == 0) fprintf(stderr, "fault: failing the %s of %s\n", call, path);
  errno = is_full ? ENOSPC : atoi(fault + strlen("error"));
  return true;
}

static bool fails(const char* call, int descriptor) {
  char link[32];
  char path[PATH_MAX] = {0};
  if (!counts(call)) return false;
  snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
  return readlink(link, path, sizeof path - 1) > 0 && path[0] == '/' && fails_for(call, path, false);
}

#define REAL(name) ((__typeof__(name)*)dlsym(RTLD_NEXT, #name))

ssize_t pwrite(int fd, const void* buf, size_t n, off_t offset) {
  return fails("write", fd) ? -1 : REAL(pwrite)(fd, buf, n, offset);
}

ssize_t pwrite64(int fd, const void* buf, size_t n, off64_t offset) { return pwrite(fd, buf, n, offset); }

ssize_t pwritev(int fd, const struct iovec* iovec, int count, off_t offset) {
  return fails("write", fd) ? -1 : REAL(pwritev)(fd, iovec, count, offset);
}

int fallocate(int fd, int mode, off_t offset, off_t len) {
  return fails("write", fd) || fails("fallocate", fd) ? -1 : REAL(fallocate)(fd, mode, offset, len);
}

int rename(const char* old, const char* new) { return fails_for("write", old, false) ? -1 : REAL(rename)(old, new); }

ssize_t read(int fd, void* buf, size_t nbytes) { return fails("read", fd) ? -1 : REAL(read)(fd, buf, nbytes); }

ssize_t pread(int fd, void* buf, size_t nbytes, off_t offset) {
  return fails("read", fd) ? -1 : REAL(pread)(fd, buf, nbytes, offset);
}

ssize_t pread64(int fd, void* buf, size_t nbytes, off64_t offset) { return pread(fd, buf, nbytes, offset); }

ssize_t preadv(int fd, const struct iovec* iovec, int count, off_t offset) {
  return fails("read", fd) ? -1 : REAL(preadv)(fd, iovec, count, offset);
}

int stat(const char* file, struct stat* buf) { return fails_for("stat", file, false) ? -1 : REAL(stat)(file, buf); }

int open(const char* file, int oflag, ...) {
  va_list rest;
  va_start(rest, oflag);
  const mode_t mode = (oflag & O_CREAT) || (oflag & O_TMPFILE) == O_TMPFILE ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  Dl_info caller;
  const bool is_from_mpi = counts("open") && dladdr(__builtin_return_address(0), &caller) &&
                           (strstr(caller.dli_fname, "romio") || strstr(caller.dli_fname, "libmpi."));
  return fails_for("open", file, is_from_mpi) ? -1 : REAL(open)(file, oflag, mode);
}

int open64(const char* file, int oflag, ...) __attribute__((alias("open")));

FILE* fopen64(const char* filename, const char* modes) {
  if (ends_with(filename, "/memory.max")) filename = setting("FAKE_MEMORY_LIMIT", filename);
  return fails_for("open", filename, false) ? NULL : REAL(fopen64)(filename, modes);
}

FILE* fopen(const char* filename, const char* modes) __attribute__((alias("fopen64")));

int MPI_Query_thread(int* provided) {
  const int status = REAL(MPI_Query_thread)(provided);
  if (getenv("FAKE_OLD_MPI")) --*provided; /* the levels are consecutive numbers */
  return status;
}

int ncclCommDestroy(void* communicator) {
  while (getenv("FAKE_STUCK_NCCL")) pause();
  return REAL(ncclCommDestroy)(communicator);
}
