#include "analysis/gaps.hpp"

#include <algorithm>
#include <functional>

namespace gcmap::analysis {

GapCounter::GapCounter(std::span<const double> tolerances, u64 largest) : largest_(largest) {
  for (const double tolerance : tolerances) counts_.push_back({.tolerance = tolerance});
}

void GapCounter::clear() {
  distinct_ = 0;
  for (RunningCount& running : counts_) {
    running.gaps = running.first = running.last = 0;
    running.inner.clear();
  }
}

void GapCounter::keep_if_large(RunningCount& running, u64 size) const {
  std::vector<u64>& heap = running.inner;
  if (heap.size() == largest_) {
    if (heap.empty() || size <= heap.front()) return;
    std::ranges::pop_heap(heap, std::greater());
    heap.pop_back();
  }
  heap.push_back(size);
  std::ranges::push_heap(heap, std::greater());
}

void GapCounter::end_cluster(RunningCount& running) const {
  if (running.gaps++ == 0) {
    running.first = running.last;
  } else {
    keep_if_large(running, running.last);
  }
  running.last = 0;
}

void GapCounter::add(u64 key, u64 count) {
  if (distinct_ == 0) first_key_ = last_key_ = key;
  if (distinct_ == 0 || key != last_key_) ++distinct_;
  const double gap = value_of(key) - value_of(last_key_);
  for (RunningCount& running : counts_) {
    if (gap > running.tolerance) end_cluster(running);
    running.last += count;
  }
  last_key_ = key;
}

std::vector<u64> GapCounter::serialise() const {
  if (distinct_ == 0) return {};
  std::vector<u64> words{distinct_, first_key_, last_key_};
  for (const RunningCount& running : counts_) {
    words.insert(words.end(), {running.gaps, running.first, running.last, running.inner.size()});
    words.insert(words.end(), running.inner.begin(), running.inner.end());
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
  for (RunningCount& running : counts_) {
    if (const u64 gaps = *word++, first = *word++; gaps > 0) {
      running.last += first;
      end_cluster(running);
      running.gaps += gaps - 1;
    }
    running.last += *word++;
    for (u64 left = *word++; left > 0; --left) keep_if_large(running, *word++);
  }
}

void GapCounter::finish(i64* counts, i64* sizes) {
  for (RunningCount& running : counts_) {
    if (running.gaps > 0) keep_if_large(running, running.first);
    keep_if_large(running, running.last);
    std::ranges::sort_heap(running.inner, std::greater());
    std::ranges::copy(running.inner, sizes);
    sizes += largest_;
    *counts++ = i64(running.gaps + 1);
  }
}

}  // namespace gcmap::analysis
