// Ensures that only one job writes a result and its checkpoints.
//
// During a run, a user may remove or rename these files and start another job under the same name. So a job checks with
// its ResultLock before every operation that refers to a file by name.
#pragma once

#include <optional>

#include "io/files.hpp"

namespace gcmap::io {

// An flock on the file RESULT.lock. The operating system releases it when the process ends, even after a crash.
class LockFile {
 public:
  explicit LockFile(std::filesystem::path result);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  [[nodiscard]] const std::filesystem::path& result() const { return result_; }
  // Takes the lock, or takes it again if the lock file has been removed. Returns false if another job holds it.
  bool try_to_hold();
  // Like `try_to_hold`, for a job that is already running. Throws MachineError if the lock cannot be taken.
  void hold();

 private:
  std::filesystem::path result_;
  std::filesystem::path path_;
  std::optional<OpenFile> file_;
};

class ResultLock {
 public:
  // Throws InputError if another process holds the lock, or if `result` is not a path that can be written.
  explicit ResultLock(const std::filesystem::path& result);

  // Throws MachineError if the result's name now refers to another file, or if another job has taken the lock.
  void check_name();
  // Does the same checks, and returns the current name of the result, which the user may have renamed. Throws
  // MachineError if the result has been deleted.
  std::filesystem::path find_result();
  // Renames the pending file to the result's name, replacing the file that was there when the lock was taken.
  void publish(const PendingFile& pending);

 private:
  std::filesystem::path name_;
  LockFile lock_;
  std::optional<LockFile> lock_of_new_name_;  // held as well if the user has renamed the result
  std::optional<OpenFile> result_;
};

// Throws InputError if the existing file `result` is a study or a model. Not even --overwrite may replace those.
void refuse_to_replace_study(const std::filesystem::path& result);

}  // namespace gcmap::io
