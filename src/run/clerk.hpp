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
#include "run/progress.hpp"

namespace gcmap {

// In seconds from the start of the shift.
struct Alarms {
  double stop = 0;
  double checkpoint = 0;
};

// How a shift ended, the same on every rank.
struct Verdict {
  bool finished = false;
  bool signalled = false;
  bool out_of_time = false;
};

class Clerk {
 public:
  using Job = std::function<void()>;
  using Ticket = u64;

  // No other thread uses `world` or HDF5 until `finish` has returned. `upkeep` is a job that is done between commits.
  Clerk(const ResultFile& result, World world, Alarms alarms, Progress& progress, Job upkeep);
  ~Clerk();
  Clerk(const Clerk&) = delete;
  Clerk& operator=(const Clerk&) = delete;

  // Jobs are done in order. After one has failed on any rank the shift pauses, and nothing more is committed.
  Ticket post(Job job);
  void await(Ticket ticket);
  void run(Job job) { await(post(std::move(job))); }
  // Whether a job of this rank has failed. Later ones are skipped, so what they were to read is not there.
  [[nodiscard]] bool has_failed() const { return has_failed_; }
  // The jobs so far hold all records of these systems up to t. Every rank makes the same marks for split systems.
  Ticket mark(Range positions, u64 t, bool split);

  [[nodiscard]] bool wants_pause();
  // Ends this rank's shift, which pauses the others' unless it has `finished` all its work. Collective.
  // All that was marked is then committed and on the disk. Throws, on every rank, what a job threw on any.
  Verdict finish(bool finished);
  [[nodiscard]] double seconds_writing() const { return seconds_writing_; }

 private:
  struct Mark {
    Range positions;
    u64 t = 0;
  };
  enum class Stepper { busy, paused, finished, failed };

  void serve();
  Stepper work_until_meeting();
  bool meet(Stepper stepper);
  void commit();
  void write_marks(std::vector<Mark>& marks, size_t count, bool is_mine);
  void attempt(const Job& job);

  const ResultFile& result_;
  World world_;
  Alarms alarms_;
  Progress& progress_;
  Job upkeep_;
  Stopwatch shift_;

  std::mutex mutex_;  // over this paragraph
  std::condition_variable changed_;
  std::deque<Job> jobs_;
  Ticket posted_ = 0;
  Ticket done_ = 0;
  Stepper stepper_ = Stepper::busy;
  bool pause_ = false;
  std::exception_ptr breakdown_;  // of the meetings themselves

  std::exception_ptr failure_;  // of a job
  std::atomic<bool> has_failed_ = false;
  std::vector<Mark> whole_marks_;
  std::vector<Mark> split_marks_;
  double next_commit_;
  double seconds_writing_ = 0;
  Verdict verdict_;

  std::thread thread_;
};

}  // namespace gcmap
