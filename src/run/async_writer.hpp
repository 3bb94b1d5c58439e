// The writer thread, which does a rank's file I/O while the main thread steps the systems.
//
// It exists for one checkpoint interval: until all ranks have finished their work, or have paused for a checkpoint.
// Several times per second, the writer threads of all ranks make a status allreduce, which tells each rank of failures,
// signals and deadlines on the others. Every few seconds they commit: they sync the result file and then advance
// `committed_t`. The stepping does not wait for either.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "run/batch_file.hpp"
#include "run/progress_meter.hpp"

namespace gcmap::run {

// When the run must stop for its time limit, and when the next checkpoint is due. Both are in seconds from the start of
// the checkpoint interval.
struct PauseTimes {
  double stop = 0;
  double checkpoint = 0;
};

// Why a checkpoint interval ended. It is the same on every rank. If no flag is set, a regular checkpoint is due.
struct StopReason {
  bool finished = false;
  bool signalled = false;
  bool out_of_time = false;
};

class AsyncWriter {
 public:
  using Task = std::function<void()>;
  using Ticket = u64;

  // No other thread may use `world` or HDF5 until `finish` has returned. `periodic_task` runs after each status
  // allreduce that leads to neither a commit nor a pause.
  AsyncWriter(const io::ResultFile& result, comm::World world, PauseTimes pause_times, ProgressMeter& meter,
              Task periodic_task);
  ~AsyncWriter();
  AsyncWriter(const AsyncWriter&) = delete;
  AsyncWriter& operator=(const AsyncWriter&) = delete;

  // Tasks run in the order in which they were posted. After a task has failed on any rank, all ranks pause and nothing
  // more is committed.
  Ticket post(Task task);
  void await(Ticket ticket);
  void run(Task task) { await(post(std::move(task))); }
  // Whether a task of this rank has failed. Later tasks are then skipped, so the data that they should read is missing.
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  // Declares that the tasks posted so far write all records of these systems up to t. For split systems, every rank
  // must make the same calls.
  Ticket mark_written(const BatchFile& file, u64 t, bool split);

  [[nodiscard]] bool wants_pause();
  // Ends the checkpoint interval on this rank. Unless it has `finished` all its work, this makes the other ranks pause.
  // On return, everything passed to `mark_written` is committed and on the disk. If a task threw on any rank, this
  // throws on every rank. Collective.
  StopReason finish(bool finished);
  [[nodiscard]] double seconds_writing() const { return seconds_writing_; }

 private:
  struct WrittenRange {
    BatchFile file;
    u64 t = 0;
  };
  enum class MainThread { busy, paused, finished, failed };

  void run_thread();
  MainThread work_until_allreduce();
  bool allreduce_status(MainThread main_thread);
  void commit();
  void write_committed_t(std::vector<WrittenRange>& ranges, size_t count, bool is_mine);
  void try_task(const Task& task);

  const io::ResultFile& result_;
  comm::World world_;
  PauseTimes pause_times_;
  ProgressMeter& meter_;
  Task periodic_task_;
  Stopwatch interval_;

  std::mutex mutex_;  // guards the members from here to `allreduce_error_`
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  Ticket posted_ = 0;
  Ticket done_ = 0;
  MainThread main_thread_ = MainThread::busy;
  bool pause_ = false;
  std::exception_ptr allreduce_error_;  // an error in the status allreduce or in another collective call

  std::exception_ptr task_error_;  // the error of the first task that failed
  std::atomic<bool> has_failed_ = false;
  std::vector<WrittenRange> whole_written_;
  std::vector<WrittenRange> split_written_;
  double next_commit_;
  double seconds_writing_ = 0;
  StopReason stop_reason_;

  std::thread thread_;
};

}  // namespace gcmap::run
