#include "io/result_lock.hpp"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "base/log.hpp"
#include "study/study.hpp"

namespace gcmap {
namespace {

namespace fs = std::filesystem;

// A job that dies leaves the files that Open MPI keeps beside those that ranks have open.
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

}  // namespace

ResultLock::ResultLock(const fs::path& result) : name_(result), lock_name_(beside(result, ".lock")) {
  if (fs::is_directory(result) || !result.has_filename()) {
    throw InputError(fmt::format("cannot write {}: it is a folder; give a file's name with -o", result.string()));
  }
  if (fs::exists(result) && !fs::is_regular_file(result)) {
    throw InputError(fmt::format("cannot write {}: it is no ordinary file; give another with -o", result.string()));
  }
  try {
    if (!try_to_lock()) {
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

ResultLock::~ResultLock() {
  if (!lock_ || !lock_->has_name(lock_name_)) return;
  remove_leftovers(name_);
  lock_->remove(lock_name_);
}

bool ResultLock::try_to_lock() {
  // The last holder may remove the file between the two calls.
  while (!lock_ || !lock_->has_name(lock_name_)) {
    if (flock(lock_.emplace(lock_name_, O_RDWR | O_CREAT).descriptor(), LOCK_EX | LOCK_NB) == 0) continue;
    if (errno == EWOULDBLOCK) {
      lock_.reset();
      return false;
    }
    const SystemError error("cannot lock " + name_.string(), errno);
    warn("{}. See to it that no other job writes it", error.what());
  }
  return true;
}

void ResultLock::check_name() {
  if (fs::exists(name_) && !(result_ && result_->has_name(name_))) {
    throw MachineError(
        fmt::format("{} is now another file than the one that this job was writing, so this job ends "
                    "and leaves it alone",
                    name_.string()));
  }
  if (!try_to_lock()) {
    throw MachineError(fmt::format("{} was removed and another job is now writing {}, so this job ends",
                                   lock_name_.string(), name_.string()));
  }
}

fs::path ResultLock::find_result() {
  const OpenFile& result = result_.value();
  fs::path name = name_;
  if (!result.has_name(name)) name = fs::read_symlink(fmt::format("/proc/self/fd/{}", result.descriptor()));
  // This comes first, because a job whose result is gone must not take the lock back from its successor.
  if (!result.has_name(name) && !fs::exists(name_)) {
    throw MachineError(fmt::format("{} was removed while this job was writing it", name_.string()));
  }
  check_name();
  return name;
}

void ResultLock::publish(const Draft& draft) {
  check_name();
  result_.emplace(draft.path(), O_PATH);
  draft.publish();
}

void refuse_to_replace_study(const fs::path& result) {
  if (!fs::is_regular_file(result) || !is_toml_file(result)) return;
  throw InputError(
      fmt::format("{} is a study or a model, and no result\n  Give the result another name with -o.", result.string()));
}

}  // namespace gcmap
