// The right to write a result and the checkpoints beside it.
//
// A user may remove or rename these files during a run, and start another job under the same name. So a job asks here
// before each thing that it does by name.
#pragma once

#include <optional>

#include "io/files.hpp"

namespace gcmap {

// The kernel holds the lock, so it ends with the process however that ends.
class ResultLock {
 public:
  // Throws InputError if another process has it, or if nothing can be written there.
  explicit ResultLock(const std::filesystem::path& result);
  ~ResultLock();
  ResultLock(const ResultLock&) = delete;
  ResultLock& operator=(const ResultLock&) = delete;

  // Throws MachineError if the result's name has passed to another file, or its lock to another job.
  void check_name();
  // The same, and returns the name that the result now has. Throws MachineError if it has been deleted.
  std::filesystem::path find_result();
  // Makes the draft the result, in place of the file that was there when the lock was taken.
  void publish(const Draft& draft);

 private:
  bool try_to_lock();

  std::filesystem::path name_;
  std::filesystem::path lock_name_;
  std::optional<OpenFile> lock_;
  std::optional<OpenFile> result_;
};

// Throws InputError if `result` is a study or a model. No option allows replacing those.
void refuse_to_replace_study(const std::filesystem::path& result);

}  // namespace gcmap
