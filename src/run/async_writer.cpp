#include "run/async_writer.hpp"

#include <array>

#include "run/signals.hpp"

namespace gcmap::run {
namespace {

// The interval is short because after SIGTERM, mpirun may leave only a second for writing the checkpoint.
constexpr std::chrono::milliseconds kBetweenAllreduces(100);
constexpr double kSecondsBetweenCommits = 2;

// The items that the status allreduce sums over the ranks.
enum StatusItem {
  kFailed,
  kSignalled,
  kOutOfTime,
  kPause,
  kBusy,
  kUnfinished,
  kCommit,
  kUpdates,
  kSavedUpdates,
  kEndedSystems,
  kStatusItems
};

}  // namespace

AsyncWriter::AsyncWriter(const io::ResultFile& result, comm::World world, PauseTimes pause_times, ProgressMeter& meter,
                         Task periodic_task)
    : result_(result),
      world_(std::move(world)),
      pause_times_(pause_times),
      meter_(meter),
      periodic_task_(std::move(periodic_task)),
      next_commit_(kSecondsBetweenCommits / 2),
      thread_([this] { run_thread(); }) {}

AsyncWriter::~AsyncWriter() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    main_thread_ = MainThread::failed;
    tasks_.clear();
  }
  changed_.notify_all();
  thread_.join();
}

AsyncWriter::Ticket AsyncWriter::post(Task task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  changed_.notify_all();
  return ++posted_;
}

void AsyncWriter::await(Ticket ticket) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return done_ >= ticket || allreduce_error_; });
  if (allreduce_error_) std::rethrow_exception(allreduce_error_);
}

AsyncWriter::Ticket AsyncWriter::mark_written(const BatchFile& file, u64 t, bool split) {
  return post([=, this] { (split ? split_written_ : whole_written_).push_back({file, t}); });
}

bool AsyncWriter::wants_pause() {
  const std::lock_guard lock(mutex_);
  if (allreduce_error_) std::rethrow_exception(allreduce_error_);
  return pause_;
}

StopReason AsyncWriter::finish(bool finished) {
  {
    const std::lock_guard lock(mutex_);
    main_thread_ = finished ? MainThread::finished : MainThread::paused;
  }
  changed_.notify_all();
  thread_.join();
  if (allreduce_error_) std::rethrow_exception(allreduce_error_);
  meter_.clear();
  const auto agree_on_status = [&] {
    world_.collective_try([&] {
      if (task_error_) std::rethrow_exception(task_error_);
    });
  };
  agree_on_status();
  commit();
  agree_on_status();
  result_.sync();
  return stop_reason_;
}

void AsyncWriter::run_thread() {
  try {
    while (allreduce_status(work_until_allreduce())) continue;
  } catch (...) {
    const std::lock_guard lock(mutex_);
    allreduce_error_ = std::current_exception();
    changed_.notify_all();
  }
}

// Runs tasks until the next status allreduce is due. If the main thread has stopped and no task is left, it returns at
// once, so that this rank waits for the others in the allreduce.
AsyncWriter::MainThread AsyncWriter::work_until_allreduce() {
  const auto next_allreduce = std::chrono::steady_clock::now() + kBetweenAllreduces;
  std::unique_lock lock(mutex_);
  while (std::chrono::steady_clock::now() < next_allreduce) {
    changed_.wait_until(lock, next_allreduce, [&] { return !tasks_.empty() || main_thread_ != MainThread::busy; });
    if (tasks_.empty()) break;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    try_task(task);
    lock.lock();
    ++done_;
    changed_.notify_all();
  }
  return tasks_.empty() ? main_thread_ : MainThread::busy;
}

// Exchanges the status with the other ranks, and acts on it. Returns whether the checkpoint interval continues.
bool AsyncWriter::allreduce_status(MainThread main_thread) {
  if (main_thread == MainThread::failed) return false;
  const double now = interval_.seconds();
  std::array<u64, kStatusItems> status{};
  status[kFailed] = task_error_ != nullptr;
  status[kSignalled] = stop_signal() != 0;
  status[kOutOfTime] = now >= pause_times_.stop;
  status[kPause] = now >= pause_times_.checkpoint || main_thread == MainThread::paused;
  status[kBusy] = main_thread == MainThread::busy;
  status[kUnfinished] = main_thread != MainThread::finished;
  status[kCommit] = now >= next_commit_;
  const ProgressMeter::Counts own = meter_.own_counts();
  status[kUpdates] = own.updates;
  status[kSavedUpdates] = own.saved_updates;
  status[kEndedSystems] = own.ended_systems;
  world_.sum(status);

  stop_reason_ = {status[kUnfinished] == 0, status[kSignalled] > 0, status[kOutOfTime] > 0};
  if (status[kBusy] == 0) return false;
  meter_.show({status[kUpdates], status[kSavedUpdates], status[kEndedSystems]});
  if (status[kFailed] + status[kSignalled] + status[kOutOfTime] + status[kPause] > 0) {
    const std::lock_guard lock(mutex_);
    pause_ = true;
  } else if (status[kCommit] > 0) {
    commit();
  } else {
    try_task(periodic_task_);
  }
  return true;
}

// The records are synced to the disk before `committed_t` is advanced, so that it never claims records that a crash
// could lose.
void AsyncWriter::commit() {
  try_task([&] { result_.flush(); });
  const Stopwatch watch;
  result_.sync();
  // Records of split systems can be committed only as far as every rank has written them. The maximum of the
  // complements gives the minimum over the ranks.
  u64 fewest = task_error_ ? ~0UL : ~split_written_.size();
  world_.max({&fewest, 1});
  seconds_writing_ += watch.seconds();
  try_task([&] {
    write_committed_t(split_written_, ~fewest, world_.rank() == 0);
    write_committed_t(whole_written_, whole_written_.size(), true);
    result_.flush();
  });
  next_commit_ = interval_.seconds() + std::max(kSecondsBetweenCommits, 4 * watch.seconds());
}

void AsyncWriter::write_committed_t(std::vector<WrittenRange>& ranges, size_t count, bool is_mine) {
  for (size_t m = 0; is_mine && m < count; ++m) {
    const bool is_superseded = m + 1 < count && ranges[m + 1].file == ranges[m].file;
    if (!is_superseded) ranges[m].file.fill(io::names::kCommittedT, {ranges[m].file.systems()}, ranges[m].t);
  }
  ranges.erase(ranges.begin(), ranges.begin() + i64(count));
}

void AsyncWriter::try_task(const Task& task) {
  if (task_error_) return;
  const Stopwatch watch;
  try {
    task();
  } catch (...) {
    task_error_ = std::current_exception();
    has_failed_ = true;
  }
  seconds_writing_ += watch.seconds();
}

}  // namespace gcmap::run
