#include "run/work_queue.hpp"

namespace gcmap::run {

WorkQueue::WorkQueue(const plan::WorkDivision& division, std::span<const plan::RangeProgress> progress_table, int rank,
                     bool keeps_states)
    : rank_(rank), keeps_states_(keeps_states), items_(division.split.begin(), division.split.end()) {
  std::ranges::copy(division.whole[rank], std::back_inserter(items_));
  for (plan::RangeProgress progress : progress_table) {
    progress.stored &= keeps_states;
    if (progress.done && rank == 0) finished_earlier_.push_back(progress);
  }
}

plan::WorkItem WorkQueue::take() {
  plan::WorkItem batch = items_.front();
  const u64 count = std::min(batch.batch_size, batch.positions.size());
  items_.front().positions = batch.positions.slice({count, batch.positions.size()});
  if (count == batch.positions.size()) items_.pop_front();
  batch.positions = batch.positions.slice({0, count});
  return batch;
}

void WorkQueue::mark_finished(const plan::PositionList& positions, u64 t) {
  for (const Range range : positions.ranges())
    finished_.push_back({.positions = range, .t = keeps_states_ ? t : 0, .stored = keeps_states_, .done = true});
}

std::vector<plan::RangeProgress> WorkQueue::untouched() const {
  std::vector<plan::RangeProgress> ranges = finished_earlier_;
  for (const plan::WorkItem& item : items_) {
    if (!item.split || rank_ == 0) std::ranges::copy(item.progress_table(), std::back_inserter(ranges));
  }
  return ranges;
}

void WorkQueue::mark_checkpoint(const plan::SystemOrder& order) {
  finished_earlier_.insert(finished_earlier_.end(), finished_.begin(), finished_.end());
  finished_earlier_ = plan::coalesce(std::move(finished_earlier_), order);
  finished_.clear();
}

}  // namespace gcmap::run
