// The systems that one rank is to step, and which of them are done.
#pragma once

#include <deque>

#include "plan/work_division.hpp"

namespace gcmap::run {

// Every rank has the split systems in its queue, in the same order and before its whole systems.
// Over all ranks, `finished`, `untouched` and the active batches name each system once, as a checkpoint needs them.
class WorkQueue {
 public:
  // `progress_table` is what the division was made from. With `keeps_states`, the checkpoints also hold the last state
  // of the systems that are done.
  WorkQueue(const plan::WorkDivision& division, std::span<const plan::RangeProgress> progress_table, int rank,
            bool keeps_states);

  [[nodiscard]] bool empty() const { return items_.empty(); }
  [[nodiscard]] bool is_next_split() const { return items_.front().split; }
  // The next batch.
  plan::WorkItem take();
  // To be called by one rank of a batch only.
  void mark_finished(Range positions, u64 t);

  // The systems that have finished since the last checkpoint.
  [[nodiscard]] const std::vector<plan::RangeProgress>& finished() const { return finished_; }
  // The systems that are as they were at the last checkpoint: done before it, or still waiting.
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
