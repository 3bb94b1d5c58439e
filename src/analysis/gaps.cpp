#include "analysis/gaps.hpp"

#include <algorithm>
#include <functional>

namespace gcmap::analysis {

GapCounter::GapCounter(std::span<const double> tolerances, u64 largest) : largest_(largest) {
  for (const double tolerance : tolerances) tallies_.push_back({.tolerance = tolerance});
}

void GapCounter::clear() {
  distinct_ = 0;
  for (Tally& tally : tallies_) {
    tally.gaps = tally.first = tally.last = 0;
    tally.inner.clear();
  }
}

void GapCounter::keep_if_large(Tally& tally, u64 size) const {
  std::vector<u64>& heap = tally.inner;
  if (heap.size() == largest_) {
    if (heap.empty() || size <= heap.front()) return;
    std::ranges::pop_heap(heap, std::greater());
    heap.pop_back();
  }
  heap.push_back(size);
  std::ranges::push_heap(heap, std::greater());
}

void GapCounter::end_cluster(Tally& tally) const {
  if (tally.gaps++ == 0) {
    tally.first = tally.last;
  } else {
    keep_if_large(tally, tally.last);
  }
  tally.last = 0;
}

void GapCounter::add(u64 key, u64 count) {
  if (distinct_ == 0) first_key_ = last_key_ = key;
  if (distinct_ == 0 || key != last_key_) ++distinct_;
  const double gap = value_of(key) - value_of(last_key_);
  for (Tally& tally : tallies_) {
    if (gap > tally.tolerance) end_cluster(tally);
    tally.last += count;
  }
  last_key_ = key;
}

std::vector<u64> GapCounter::serialise() const {
  if (distinct_ == 0) return {};
  std::vector<u64> words{distinct_, first_key_, last_key_};
  for (const Tally& tally : tallies_) {
    words.insert(words.end(), {tally.gaps, tally.first, tally.last, tally.inner.size()});
    words.insert(words.end(), tally.inner.begin(), tally.inner.end());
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
  for (Tally& tally : tallies_) {
    if (const u64 gaps = *word++, first = *word++; gaps > 0) {
      tally.last += first;
      end_cluster(tally);
      tally.gaps += gaps - 1;
    }
    tally.last += *word++;
    for (u64 left = *word++; left > 0; --left) keep_if_large(tally, *word++);
  }
}

void GapCounter::finish(i64* counts, i64* sizes) {
  for (Tally& tally : tallies_) {
    if (tally.gaps > 0) keep_if_large(tally, tally.first);
    keep_if_large(tally, tally.last);
    std::ranges::sort_heap(tally.inner, std::greater());
    std::ranges::copy(tally.inner, sizes);
    sizes += largest_;
    *counts++ = i64(tally.gaps + 1);
  }
}

}  // namespace gcmap::analysis
