// The times at which something is due: a record, a histogram, a QR decomposition.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap {

// A time that no run reaches.
constexpr u64 kNever = ~0UL;

// An ascending list of times. The index of a time is its row, since the k-th record is the k-th row of a dataset.
// Only this file knows whether the times are evenly spaced or listed.
class Schedule {
 public:
  Schedule() = default;  // has no times
  // The times first, first + every, first + 2 * every, ... Without a count, the list never ends.
  GCMAP_INLINE Schedule(u64 first, u64 every, u64 count = kNever) : first_(first), every_(every), count_(count) {}
  // The schedule refers to `times`, which must be ascending and must outlive it.
  GCMAP_INLINE static Schedule listed(const u64* times, u64 count) { return Schedule(0, 1, count).with_list(times); }

  [[nodiscard]] GCMAP_INLINE u64 rows() const { return count_; }
  [[nodiscard]] GCMAP_INLINE u64 time(u64 row) const { return list_ != nullptr ? list_[index(row)] : index(row); }
  // The number of times before t.
  [[nodiscard]] GCMAP_INLINE u64 rows_before(u64 t) const {
    return list_ != nullptr ? listed_rows_before(t) : spaced_rows_before(t);
  }
  // The first time that is t or later, or kNever.
  [[nodiscard]] GCMAP_INLINE u64 first_from(u64 t) const {
    const u64 row = rows_before(t);
    return row < count_ ? time(row) : kNever;
  }

  // The times with begin <= t < end.
  [[nodiscard]] GCMAP_INLINE Schedule between(u64 begin, u64 end) const {
    return some_rows(rows_before(begin), rows_before(end));
  }
  // The last `count` times, or all if there are fewer.
  [[nodiscard]] GCMAP_INLINE Schedule last(u64 count) const {
    return count < count_ ? some_rows(count_ - count, count_) : *this;
  }

  // For copying a list to a device: the list or null, how many of its entries to copy, and the schedule with that copy.
  [[nodiscard]] GCMAP_INLINE const u64* list() const { return list_; }
  [[nodiscard]] GCMAP_INLINE u64 list_size() const { return list_ != nullptr ? index(count_) : 0; }
  [[nodiscard]] GCMAP_INLINE Schedule with_list(const u64* list) const {
    Schedule moved = *this;
    moved.list_ = list;
    return moved;
  }

 private:
  template <bool>
  friend class ScheduleCursor;

  // The row's place in the list. Without a list, this is its time.
  [[nodiscard]] GCMAP_INLINE u64 index(u64 row) const { return first_ + row * every_; }
  [[nodiscard]] GCMAP_INLINE Schedule some_rows(u64 begin, u64 end) const {
    return Schedule(index(begin), every_, end - begin).with_list(list_);
  }

  [[nodiscard]] GCMAP_INLINE u64 spaced_rows_before(u64 t) const {
    const u64 rows = t <= first_ ? 0 : divide_up(t - first_, every_);
    return rows < count_ ? rows : count_;
  }
  [[nodiscard]] GCMAP_INLINE u64 listed_rows_before(u64 t) const {
    u64 low = 0;
    for (u64 high = count_; low < high;) {
      const u64 middle = (low + high) / 2;
      list_[first_ + middle] < t ? low = middle + 1 : high = middle;
    }
    return low;
  }

  u64 first_ = 0;
  u64 every_ = 1;
  u64 count_ = 0;
  const u64* list_ = nullptr;
};

// Follows a schedule step by step, without a division at every step. It is for the schedule of one chunk, whose rows
// fit in an int. It is given the schedule at each call, because a reference would cost a GPU thread two registers.
// A kernel whose schedules are all evenly spaced sets `kMayBeListed` to false, which keeps a branch out of its steps.
template <bool kMayBeListed = true>
class ScheduleCursor {
 public:
  ScheduleCursor() = default;
  GCMAP_INLINE ScheduleCursor(const Schedule& schedule, u64 first_t)
      : row_(u32(kMayBeListed ? schedule.rows_before(first_t) : schedule.spaced_rows_before(first_t))),
        next_(schedule.index(row_)) {
    read_list(schedule);
  }

  // False if nothing is due at t, and `row_at` may then be skipped. This saves loads if the schedule is in memory.
  [[nodiscard]] GCMAP_INLINE bool may_be_due(u64 t) const { return t == next_; }
  // The row that is due at t, or -1. It must be called with every t in turn.
  GCMAP_INLINE int row_at(const Schedule& schedule, u64 t) {
    const bool due = t == next_ && row_ < u32(schedule.count_);
    next_ += due ? schedule.every_ : 0;
    row_ += due ? 1 : 0;
    if (due) read_list(schedule);
    return due ? int(row_) - 1 : -1;
  }

 private:
  GCMAP_INLINE void read_list(const Schedule& schedule) {
    if (kMayBeListed && schedule.list_ != nullptr && row_ < u32(schedule.count_)) next_ = schedule.time(row_);
  }

  u32 row_ = 0;
  u64 next_ = kNever;
};

// When an engine takes each kind of record. Each histogram has a schedule of its own.
struct RecordTimes {
  Schedule series, trajectories;

  [[nodiscard]] GCMAP_INLINE RecordTimes between(u64 begin, u64 end) const {
    return {series.between(begin, end), trajectories.between(begin, end)};
  }
};

}  // namespace gcmap
