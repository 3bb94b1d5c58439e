// The right to write a result and the checkpoints beside it.
//
// A user may remove or rename these files during a run, and start another job under the same name. So a job asks here
// before each thing that it does by name.
#pragma once

#include <optional>

#include "io/files.hpp"

namespace gcmap::io {

// The file RESULT.lock. The kernel holds its lock, so that ends with the process however the process ends.
class LockFile {
 public:
  explicit LockFile(std::filesystem::path result);
  ~LockFile();
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;

  [[nodiscard]] const std::filesystem::path& result() const { return result_; }
  // Takes the lock, or takes it anew if its file has been removed. False if another job has it.
  bool try_to_hold();
  // The same for a job that is under way. Throws MachineError if it fails.
  void hold();

 private:
  std::filesystem::path result_;
  std::filesystem::path path_;
  std::optional<OpenFile> file_;
};

class ResultLock {
 public:
  // Throws InputError if another process has it, or if nothing can be written there.
  explicit ResultLock(const std::filesystem::path& result);

  // Throws MachineError if the result's name has passed to another file, or its lock to another job.
  void check_name();
  // The same, and returns the name that the result now has. Throws MachineError if it has been deleted.
  std::filesystem::path find_result();
  // Makes the draft the result, in place of the file that was there when the lock was taken.
  void publish(const PendingFile& pending);

 private:
  std::filesystem::path name_;
  LockFile lock_;
  std::optional<LockFile> lock_of_new_name_;  // while the result is renamed
  std::optional<OpenFile> result_;
};

// Throws InputError if `result` is a study or a model. No option allows replacing those.
void refuse_to_replace_study(const std::filesystem::path& result);

}  // namespace gcmap::io
