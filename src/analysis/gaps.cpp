#include "analysis/gaps.hpp"

#include <algorithm>
#include <functional>

#include "engine/sort_key.hpp"

namespace gcmap::analysis {

using engine::value_of;

GapCounter::GapCounter(const engine::ClusterRequest& request) : largest_(request.largest), period_(request.period) {
  for (const double tolerance : request.tolerances) counts_.push_back({.tolerance = tolerance});
}

void GapCounter::clear() {
  is_empty_ = true;
  distinct_ = 0;
  for (RunningCount& running : counts_) {
    running.gaps = running.first = running.last = running.too_small = 0;
    running.inner.clear();
  }
}

// The smaller half is dropped whenever the list is twice as long as needed, which takes constant time for each size.
void GapCounter::keep_if_large(RunningCount& running, u64 size) const {
  if (size <= running.too_small) return;
  std::vector<u64>& sizes = running.inner;
  sizes.push_back(size);
  if (sizes.size() < 2 * largest_) return;
  std::ranges::nth_element(sizes, sizes.begin() + i64(largest_ - 1), std::greater());
  sizes.resize(largest_);
  running.too_small = sizes.back();
}

void GapCounter::end_cluster(RunningCount& running) const {
  if (running.gaps++ == 0) {
    running.first = running.last;
  } else {
    keep_if_large(running, running.last);
  }
  running.last = 0;
}

// Ends the last cluster for each tolerance that the gap to `key` exceeds.
void GapCounter::step_to(u64 key) {
  if (is_empty_) first_key_ = last_key_ = key;
  const double gap = value_of(key) - value_of(last_key_);
  for (RunningCount& running : counts_) {
    if (gap > running.tolerance) end_cluster(running);
  }
  is_empty_ = false;
  last_key_ = key;
}

void GapCounter::add(u64 key, u64 count) {
  if (is_empty_ || key != last_key_) ++distinct_;
  step_to(key);
  for (RunningCount& running : counts_) running.last += count;
}

std::vector<u64> GapCounter::summary() const {
  if (is_empty_) return {};
  std::vector<u64> words{distinct_, first_key_, last_key_};
  for (const RunningCount& running : counts_) {
    words.insert(words.end(), {running.gaps, running.first, running.last, running.inner.size()});
    words.insert(words.end(), running.inner.begin(), running.inner.end());
  }
  return words;
}

void GapCounter::append(std::span<const u64> summaries) {
  for (auto word = summaries.begin(); word != summaries.end();) {
    distinct_ += *word++;
    step_to(*word++);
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
}

void GapCounter::join_ranks(const comm::World& world) {
  const std::vector<std::vector<u64>> of_ranks = world.all_to_all(std::vector(world.size(), summary()));
  clear();
  for (const std::vector<u64>& of_rank : of_ranks) append(of_rank);
}

void GapCounter::finish(i64* counts, i64* sizes) {
  const double gap_across_ends = value_of(first_key_) + (period_ - value_of(last_key_));
  for (RunningCount& running : counts_) {
    const bool ends_meet = period_ != 0 && running.gaps > 0 && gap_across_ends <= running.tolerance;
    if (ends_meet) {
      running.last += running.first;
    } else {
      keep_if_large(running, running.first);
    }
    keep_if_large(running, running.last);
    std::ranges::sort(running.inner, std::greater());
    std::copy_n(running.inner.begin(), std::min(largest_, running.inner.size()), sizes);
    sizes += largest_;
    *counts++ = i64(running.gaps + (ends_meet ? 0 : 1));
  }
}

}  // namespace gcmap::analysis
