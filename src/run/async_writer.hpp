// The thread that writes and meets the other ranks while this one steps.
//
// It lives for one shift: until all ranks have finished, or have paused for a checkpoint. Several times a second the
// clerks meet, to learn of failures, signals and deadlines; every few seconds they commit. No stepping waits for that.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "io/result.hpp"
#include "run/progress_meter.hpp"

namespace gcmap::run {

// In seconds from the start of the shift.
struct PauseTimes {
  double stop = 0;
  double checkpoint = 0;
};

// How a shift ended, the same on every rank.
struct StopReason {
  bool finished = false;
  bool signalled = false;
  bool out_of_time = false;
};

class AsyncWriter {
 public:
  using Task = std::function<void()>;
  using Ticket = u64;

  // No other thread uses `world` or HDF5 until `finish` has returned. `periodic_task` is a job that is done between
  // commits.
  AsyncWriter(const io::ResultFile& result, comm::World world, PauseTimes pause_times, ProgressMeter& meter,
              Task periodic_task);
  ~AsyncWriter();
  AsyncWriter(const AsyncWriter&) = delete;
  AsyncWriter& operator=(const AsyncWriter&) = delete;

  // Jobs are done in order. After one has failed on any rank the shift pauses, and nothing more is committed.
  Ticket post(Task task);
  void await(Ticket ticket);
  void run(Task task) { await(post(std::move(task))); }
  // Whether a job of this rank has failed. Later ones are skipped, so what they were to read is not there.
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  // The jobs so far hold all records of these systems up to t. Every rank makes the same marks for split systems.
  Ticket mark_written(Range positions, u64 t, bool split);

  [[nodiscard]] bool wants_pause();
  // Ends this rank's shift, which pauses the others' unless it has `finished` all its work. Collective.
  // All that was marked is then committed and on the disk. Throws, on every rank, what a job threw on any.
  StopReason finish(bool finished);
  [[nodiscard]] double seconds_writing() const { return seconds_writing_; }

 private:
  struct WrittenRange {
    Range positions;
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

  std::mutex mutex_;  // over this paragraph
  std::condition_variable changed_;
  std::deque<Task> tasks_;
  Ticket posted_ = 0;
  Ticket done_ = 0;
  MainThread main_thread_ = MainThread::busy;
  bool pause_ = false;
  std::exception_ptr allreduce_error_;  // of the meetings themselves

  std::exception_ptr task_error_;  // of a job
  std::atomic<bool> has_failed_ = false;
  std::vector<WrittenRange> whole_written_;
  std::vector<WrittenRange> split_written_;
  double next_commit_;
  double seconds_writing_ = 0;
  StopReason stop_reason_;

  std::thread thread_;
};

}  // namespace gcmap::run
