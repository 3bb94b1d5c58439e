// The queue of systems that one rank must step, and the list of those that are done.
#pragma once

#include <deque>

#include "plan/work_division.hpp"

namespace gcmap::run {

// Every rank has the split systems in its queue, in the same order and before its whole systems. Over all ranks, each
// system appears exactly once in `finished`, `untouched` or an active batch, as a checkpoint requires.
class WorkQueue {
 public:
  // `progress_table` is what the division was made from. With `keeps_states`, the checkpoints also hold the last state
  // of the systems that are done.
  WorkQueue(const plan::WorkDivision& division, std::span<const plan::RangeProgress> progress_table, int rank,
            bool keeps_states);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool is_next_split() const { return items_.front().split; }
  // Removes the next batch from the queue, and returns it.
  plan::WorkItem take();
  // For a split batch, only one of its ranks may call this.
  void mark_finished(const plan::PositionList& positions, u64 t);

  // The systems that have finished since the last checkpoint.
  [[nodiscard]] const std::vector<plan::RangeProgress>& finished() const { return finished_; }
  // The systems that have not changed since the last checkpoint: those that were done before it, and those still
  // queued.
  [[nodiscard]] std::vector<plan::RangeProgress> untouched() const;
  void mark_checkpoint(const plan::SystemOrder& order);

 private:
  int rank_;
  bool keeps_states_;
  std::deque<plan::WorkItem> items_;
  std::vector<plan::RangeProgress> finished_;
  std::vector<plan::RangeProgress> finished_earlier_;
};

}  // namespace gcmap::run
