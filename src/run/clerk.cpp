#include "run/clerk.hpp"

#include <array>

#include "run/signals.hpp"

namespace gcmap {
namespace {

// After SIGTERM, mpirun may leave only a second for the checkpoint.
constexpr std::chrono::milliseconds kBetweenMeetings(100);
constexpr double kSecondsBetweenCommits = 2;

// What the ranks add up at a meeting.
enum Vote { kFailed, kSignalled, kOutOfTime, kPause, kBusy, kUnfinished, kCommit, kProgress, kVotes };

}  // namespace

Clerk::Clerk(const ResultFile& result, World world, Alarms alarms, Progress& progress, Job upkeep)
    : result_(result),
      world_(std::move(world)),
      alarms_(alarms),
      progress_(progress),
      upkeep_(std::move(upkeep)),
      next_commit_(kSecondsBetweenCommits / 2),
      thread_([this] { serve(); }) {}

Clerk::~Clerk() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stepper_ = Stepper::failed;
    jobs_.clear();
  }
  changed_.notify_all();
  thread_.join();
}

Clerk::Ticket Clerk::post(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  changed_.notify_all();
  return ++posted_;
}

void Clerk::await(Ticket ticket) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return done_ >= ticket || breakdown_; });
  if (breakdown_) std::rethrow_exception(breakdown_);
}

Clerk::Ticket Clerk::mark(Range positions, u64 t, bool split) {
  return post([=, this] { (split ? split_marks_ : whole_marks_).push_back({positions, t}); });
}

bool Clerk::wants_pause() {
  const std::lock_guard lock(mutex_);
  if (breakdown_) std::rethrow_exception(breakdown_);
  return pause_;
}

Verdict Clerk::finish(bool finished) {
  {
    const std::lock_guard lock(mutex_);
    stepper_ = finished ? Stepper::finished : Stepper::paused;
  }
  changed_.notify_all();
  thread_.join();
  if (breakdown_) std::rethrow_exception(breakdown_);
  progress_.clear();
  const auto agree_on_status = [&] {
    world_.together([&] {
      if (failure_) std::rethrow_exception(failure_);
    });
  };
  agree_on_status();
  commit();
  agree_on_status();
  result_.sync();
  return verdict_;
}

void Clerk::serve() {
  try {
    while (meet(work_until_meeting())) continue;
  } catch (...) {
    const std::lock_guard lock(mutex_);
    breakdown_ = std::current_exception();
    changed_.notify_all();
  }
}

// A rank with nothing left to do goes to the next meeting at once, and waits there.
Clerk::Stepper Clerk::work_until_meeting() {
  const auto meeting = std::chrono::steady_clock::now() + kBetweenMeetings;
  std::unique_lock lock(mutex_);
  while (std::chrono::steady_clock::now() < meeting) {
    changed_.wait_until(lock, meeting, [&] { return !jobs_.empty() || stepper_ != Stepper::busy; });
    if (jobs_.empty()) break;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    attempt(job);
    lock.lock();
    ++done_;
    changed_.notify_all();
  }
  return jobs_.empty() ? stepper_ : Stepper::busy;
}

// Whether the shift goes on.
bool Clerk::meet(Stepper stepper) {
  if (stepper == Stepper::failed) return false;
  const double now = shift_.seconds();
  std::array<u64, kVotes> votes{};
  votes[kFailed] = failure_ != nullptr;
  votes[kSignalled] = stop_signal() != 0;
  votes[kOutOfTime] = now >= alarms_.stop;
  votes[kPause] = now >= alarms_.checkpoint || stepper == Stepper::paused;
  votes[kBusy] = stepper == Stepper::busy;
  votes[kUnfinished] = stepper != Stepper::finished;
  votes[kCommit] = now >= next_commit_;
  votes[kProgress] = progress_.own_share();
  world_.sum(votes);

  verdict_ = {votes[kUnfinished] == 0, votes[kSignalled] > 0, votes[kOutOfTime] > 0};
  if (votes[kBusy] == 0) return false;
  progress_.show(votes[kProgress]);
  if (votes[kFailed] + votes[kSignalled] + votes[kOutOfTime] + votes[kPause] > 0) {
    const std::lock_guard lock(mutex_);
    pause_ = true;
  } else if (votes[kCommit] > 0) {
    commit();
  } else {
    attempt(upkeep_);
  }
  return true;
}

// The records reach the disk before `committed_t` vouches for them.
void Clerk::commit() {
  const Stopwatch watch;
  result_.sync();
  u64 fewest = ~split_marks_.size();
  world_.max({&fewest, 1});
  seconds_writing_ += watch.seconds();
  attempt([&] {
    write_marks(split_marks_, ~fewest, world_.rank() == 0);
    write_marks(whole_marks_, whole_marks_.size(), true);
  });
  next_commit_ = shift_.seconds() + std::max(kSecondsBetweenCommits, 4 * watch.seconds());
}

void Clerk::write_marks(std::vector<Mark>& marks, size_t count, bool is_mine) {
  for (size_t m = 0; is_mine && m < count; ++m) {
    const bool is_overtaken = m + 1 < count && marks[m + 1].positions == marks[m].positions;
    if (!is_overtaken) result_.fill("committed_t", {marks[m].positions}, marks[m].t);
  }
  marks.erase(marks.begin(), marks.begin() + i64(count));
}

void Clerk::attempt(const Job& job) {
  if (failure_) return;
  const Stopwatch watch;
  try {
    job();
  } catch (...) {
    failure_ = std::current_exception();
    has_failed_ = true;
  }
  seconds_writing_ += watch.seconds();
}

}  // namespace gcmap
