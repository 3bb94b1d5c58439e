#include "io/result_lock.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "study/study.hpp"

namespace gcmap::io {
namespace {

namespace fs = std::filesystem;

// Removes the lock files that Open MPI creates next to an open file, and that a killed job leaves behind.
void remove_leftovers(const fs::path& result) {
  constexpr const char* kLeftovers = "?(?(.checkpoint).new)@(-+([0-9])-+([0-9]).lock|.locktest.+([0-9]))";
  const std::string stem = result.filename();
  std::error_code ignored;
  for (fs::directory_iterator entry(fs::absolute(result, ignored).parent_path(), ignored), end; entry != end;
       entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(stem) && fnmatch(kLeftovers, &name[stem.size()], FNM_EXTMATCH) == 0)
      fs::remove(*entry, ignored);
  }
}

// When an open file is removed on NFS or FUSE, it is only renamed to one of these names until it is closed.
bool is_hidden_for_removal(const fs::path& file) {
  const std::string name = file.filename();
  return name.starts_with(".nfs") || name.starts_with(".fuse_hidden");
}

}  // namespace

LockFile::LockFile(fs::path result) : result_(std::move(result)), path_(with_suffix(result_, ".lock")) {}

LockFile::~LockFile() {
  if (!file_ || !file_->surely_has_name(path_)) return;
  remove_leftovers(result_);
  file_->remove(path_);
}

bool LockFile::try_to_hold() {
  // The previous holder may remove the file between our open and our flock, so repeat until the locked file has the
  // name.
  while (!file_ || !file_->has_name(path_)) {
    if (flock(file_.emplace(path_, O_RDWR | O_CREAT).descriptor(), LOCK_EX | LOCK_NB) == 0) continue;
    if (errno == EWOULDBLOCK) {
      file_.reset();
      return false;
    }
    const SystemError error("cannot lock " + result_.string(), errno);
    warn("{}. Make sure that no other job writes it", error.what());
  }
  return true;
}

void LockFile::hold() {
  if (!fs::exists(fs::absolute(result_).parent_path())) {
    throw MachineError(fmt::format("the folder of {} was renamed or removed, so this job ends", result_.string()));
  }
  if (!try_to_hold())
    throw MachineError(fmt::format("another job is now writing {}, so this job ends", result_.string()));
}

ResultLock::ResultLock(const fs::path& result) : name_(result), lock_(result) {
  if (fs::is_directory(result) || !result.has_filename()) {
    throw InputError(fmt::format("cannot write {}: it is a folder; give a file's name with -o", result.string()));
  }
  if (fs::exists(result) && !fs::is_regular_file(result)) {
    throw InputError(fmt::format("cannot write {}: it is not a regular file; give another with -o", result.string()));
  }
  try {
    if (!lock_.try_to_hold()) {
      throw InputError(
          fmt::format("another job is writing {}; wait for it to end, or give another file with -o", result.string()));
    }
  } catch (const SystemError& error) {
    const SystemError of_result("cannot write " + result.string(), error.number);
    if (!error.is_bad_path()) throw MachineError(of_result.what());
    throw InputError(fmt::format("{}; give -o a file in a folder that exists and can be written", of_result.what()));
  }
  if (fs::exists(result)) result_.emplace(result, O_PATH);
}

void ResultLock::check_name() {
  if (fs::exists(name_) && !(result_ && result_->has_name(name_))) {
    throw MachineError(
        fmt::format("{} is no longer the file that this job was writing, so this job ends "
                    "and leaves it alone",
                    name_.string()));
  }
  lock_.hold();
}

fs::path ResultLock::find_result() {
  const OpenFile& result = result_.value();
  fs::path name = name_;
  if (!result.has_name(name)) name = fs::read_symlink(fmt::format("/proc/self/fd/{}", result.descriptor()));
  // Check this before `check_name` takes the lock again: a job whose result is gone must not take the lock away from a
  // newer job that uses the same name.
  if ((!result.has_name(name) || is_hidden_for_removal(name)) && !fs::exists(name_)) {
    throw MachineError(fmt::format("{} was removed or moved away while this job was writing it", name_.string()));
  }
  check_name();
  if (name == name_) {
    lock_of_new_name_.reset();
  } else {
    if (!lock_of_new_name_ || lock_of_new_name_->result() != name) lock_of_new_name_.emplace(name);
    lock_of_new_name_->hold();
  }
  return name;
}

void ResultLock::publish(const PendingFile& pending) {
  check_name();
  result_.emplace(pending.path(), O_PATH);
  pending.publish();
}

void refuse_to_replace_study(const fs::path& result) {
  if (!fs::is_regular_file(result) || !study::is_toml_file(result)) return;
  throw InputError(
      fmt::format("{} is a study or a model, not a result\n  Give the result another name with -o.", result.string()));
}

}  // namespace gcmap::io
