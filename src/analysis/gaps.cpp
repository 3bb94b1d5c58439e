#include "analysis/gaps.hpp"

#include <algorithm>
#include <functional>

namespace gcmap::analysis {

GapCounter::GapCounter(std::span<const double> tolerances, u64 largest) : largest_(largest) {
  for (const double tolerance : tolerances) groups_.push_back({.tolerance = tolerance});
}

void GapCounter::clear() {
  distinct_ = 0;
  for (Groups& groups : groups_) {
    groups.gaps = groups.first = groups.last = 0;
    groups.inner.clear();
  }
}

void GapCounter::offer(Groups& groups, u64 size) const {
  std::vector<u64>& heap = groups.inner;
  if (heap.size() == largest_) {
    if (heap.empty() || size <= heap.front()) return;
    std::ranges::pop_heap(heap, std::greater());
    heap.pop_back();
  }
  heap.push_back(size);
  std::ranges::push_heap(heap, std::greater());
}

void GapCounter::cut(Groups& groups) const {
  if (groups.gaps++ == 0) {
    groups.first = groups.last;
  } else {
    offer(groups, groups.last);
  }
  groups.last = 0;
}

void GapCounter::add(u64 key, u64 count) {
  if (distinct_ == 0) first_key_ = last_key_ = key;
  if (distinct_ == 0 || key != last_key_) ++distinct_;
  const double gap = value_of(key) - value_of(last_key_);
  for (Groups& groups : groups_) {
    if (gap > groups.tolerance) cut(groups);
    groups.last += count;
  }
  last_key_ = key;
}

std::vector<u64> GapCounter::words() const {
  if (distinct_ == 0) return {};
  std::vector<u64> words{distinct_, first_key_, last_key_};
  for (const Groups& groups : groups_) {
    words.insert(words.end(), {groups.gaps, groups.first, groups.last, groups.inner.size()});
    words.insert(words.end(), groups.inner.begin(), groups.inner.end());
  }
  return words;
}

void GapCounter::append(std::span<const u64> words) {
  if (words.empty()) return;
  auto word = words.begin();
  const u64 distinct = *word++;
  add(*word++, 0);
  distinct_ += distinct - 1;
  last_key_ = *word++;
  for (Groups& groups : groups_) {
    if (const u64 gaps = *word++, first = *word++; gaps > 0) {
      groups.last += first;
      cut(groups);
      groups.gaps += gaps - 1;
    }
    groups.last += *word++;
    for (u64 left = *word++; left > 0; --left) offer(groups, *word++);
  }
}

void GapCounter::finish(i64* counts, i64* sizes) {
  for (Groups& groups : groups_) {
    if (groups.gaps > 0) offer(groups, groups.first);
    offer(groups, groups.last);
    std::ranges::sort_heap(groups.inner, std::greater());
    std::ranges::copy(groups.inner, sizes);
    sizes += largest_;
    *counts++ = i64(groups.gaps + 1);
  }
}

}  // namespace gcmap::analysis
