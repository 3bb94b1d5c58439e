#include "io/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"

namespace gcmap::io {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& file) { return fs::absolute(file).parent_path(); }

// Checks the free space, and returns the temporary name for `target`. A pending file left by a killed job is removed
// first, because it takes up space.
fs::path prepare_pending_path(const fs::path& target, u64 bytes) {
  fs::remove(PendingFile::path_for(target));
  if (const u64 free = free_space(target); bytes > free) {
    throw MachineError(fmt::format("no space on the disk for {}: it takes {}, and {} is free", target.string(),
                                   format_bytes(bytes), format_bytes(free)));
  }
  return PendingFile::path_for(target);
}

}  // namespace

fs::path with_suffix(fs::path file, std::string_view suffix) { return file += suffix; }

fs::path follow_links(fs::path file) {
  constexpr int kMaxLinks = 40;  // the limit of Linux, which refuses a path with more
  for (int k = 0; k < kMaxLinks && fs::is_symlink(file); ++k) file = file.parent_path() / fs::read_symlink(file);
  return file;
}

u64 free_space(const fs::path& file) {
  std::error_code unknown;  // on failure, fs::space reports the largest possible number
  return fs::space(folder_of(file), unknown).available;
}

fs::path rename_with_suffix(const fs::path& file, std::string_view suffix) {
  fs::path name = with_suffix(file, suffix);
  for (int number = 2; fs::exists(name); ++number) name = with_suffix(file, fmt::format("{}.{}", suffix, number));
  fs::rename(file, name);
  return name;
}

OpenFile::OpenFile(const fs::path& path, int flags) : descriptor_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (const int number = errno; descriptor_ < 0) throw SystemError("cannot open " + path.string(), number);
}

OpenFile::~OpenFile() { close(descriptor_); }

bool OpenFile::has_name(const fs::path& path) const {
  struct stat held {};
  struct stat named {};
  if (fstat(descriptor_, &held) == 0 && stat(path.c_str(), &named) == 0) {
    return held.st_dev == named.st_dev && held.st_ino == named.st_ino;
  }
  const int number = errno;
  // NFS reports a removed file as ESTALE.
  if (number == ENOENT || number == ENOTDIR || number == ESTALE) return false;
  throw SystemError("cannot look up " + path.string(), number);
}

bool OpenFile::surely_has_name(const fs::path& path) const {
  try {
    return has_name(path);
  } catch (const SystemError&) {
    return false;
  }
}

void OpenFile::remove(const fs::path& path) const {
  if (surely_has_name(path)) unlink(path.c_str());
}

void OpenFile::start_writeback() const {
  // This is only a hint, so errors are ignored. The later sync reports them.
  sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

PendingFile::PendingFile(fs::path target, u64 bytes)
    : target_(std::move(target)), file_(prepare_pending_path(target_, bytes), O_WRONLY | O_CREAT | O_EXCL) {}

PendingFile::~PendingFile() { file_.remove(path_for(target_)); }

fs::path PendingFile::path() const {
  fs::path name = path_for(target_);
  if (file_.has_name(name)) return name;
  throw MachineError(fmt::format("{} was removed or replaced while this job was writing it", name.string()));
}

void PendingFile::reserve() const {
  const u64 bytes = fs::file_size(path());
  int number = 0;
  do {
    number = fallocate(file_.descriptor(), 0, 0, off_t(bytes)) == 0 ? 0 : errno;
  } while (number == EINTR);
  // Any other error means that the file system does not support fallocate. File systems differ in the code for that.
  if (number == ENOSPC || number == EDQUOT || number == EFBIG) {
    throw SystemError(fmt::format("cannot reserve {} for {}", format_bytes(bytes), target_.string()), number);
  }
}

void PendingFile::publish() const {
  fs::rename(path(), target_);
  const int folder = open(folder_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  // This makes the rename durable. Errors are ignored, because not every file system can sync a directory.
  fsync(folder);
  close(folder);
}

}  // namespace gcmap::io
