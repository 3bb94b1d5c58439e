// The times at which something is due: a record, a histogram, a QR decomposition.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// A time that no run reaches.
constexpr u64 kNever = ~0UL;

// An ascending list of times. The index of a time is its row, since the k-th record is the k-th row of a dataset.
// Only this file knows that the times are evenly spaced.
class Schedule {
 public:
  Schedule() = default;  // has no times
  // The times first, first + every, first + 2 * every, ... Without a count, the list never ends.
  GCMAP_INLINE Schedule(u64 first, u64 every, u64 count = kNever) : first_(first), every_(every), count_(count) {}

  [[nodiscard]] GCMAP_INLINE u64 rows() const { return count_; }
  [[nodiscard]] GCMAP_INLINE u64 time(u64 row) const { return first_ + row * every_; }
  // The number of times before t.
  [[nodiscard]] GCMAP_INLINE u64 rows_before(u64 t) const {
    const u64 rows = t <= first_ ? 0 : divide_up(t - first_, every_);
    return rows < count_ ? rows : count_;
  }
  // The first time that is t or later, or kNever.
  [[nodiscard]] GCMAP_INLINE u64 first_from(u64 t) const {
    const u64 row = rows_before(t);
    return row < count_ ? time(row) : kNever;
  }

  // The times with begin <= t < end.
  [[nodiscard]] GCMAP_INLINE Schedule between(u64 begin, u64 end) const {
    return {time(rows_before(begin)), every_, rows_before(end) - rows_before(begin)};
  }
  // The last `count` times, or all if there are fewer.
  [[nodiscard]] GCMAP_INLINE Schedule last(u64 count) const {
    return count < count_ ? Schedule(time(count_ - count), every_, count) : *this;
  }

 private:
  friend class ScheduleCursor;

  u64 first_ = 0;
  u64 every_ = 1;
  u64 count_ = 0;
};

// Follows a schedule step by step, without a division at every step. It is for the schedule of one chunk, whose rows
// fit in an int. It is given the schedule at each call, because a reference would cost a GPU thread two registers.
class ScheduleCursor {
 public:
  GCMAP_INLINE ScheduleCursor(const Schedule& schedule, u64 first_t)
      : row_(u32(schedule.rows_before(first_t))), next_(schedule.time(row_)) {}

  // The row that is due at t, or -1. It must be called with every t in turn.
  GCMAP_INLINE int row_at(const Schedule& schedule, u64 t) {
    const bool due = t == next_ && row_ < u32(schedule.count_);
    next_ += due ? schedule.every_ : 0;
    row_ += due ? 1 : 0;
    return due ? int(row_) - 1 : -1;
  }

 private:
  u32 row_;
  u64 next_;
};

// When an engine takes each kind of record.
struct RecordTimes {
  Schedule series, trajectories, histograms;

  [[nodiscard]] GCMAP_INLINE RecordTimes between(u64 begin, u64 end) const {
    return {series.between(begin, end), trajectories.between(begin, end), histograms.between(begin, end)};
  }
};

}  // namespace gcmap
