// Threads that share a range of work.
#pragma once

#include <omp.h>

#include "base/range.hpp"

namespace gcmap::cpu {

// Divides 0 .. count - 1 among up to `threads` threads, and calls work(thread, range) on each. A thread gets the same
// range in every call, so its data stays in its cache. A single thread skips OpenMP and its overhead. With more than
// one thread, `work` must not throw.
template <class Work>
void for_each_thread(int threads, u64 count, const Work& work) {
  if (threads == 1) return work(0, Range{0, count});
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num(), even_share(count, omp_get_thread_num(), omp_get_num_threads()));
}

// Calls work(thread, k) for k = 0 .. count - 1, for work whose time is not known in advance. Each thread takes the next
// few k when it has finished its last ones.
template <class Work>
void for_each_on_demand(int threads, u64 count, const Work& work) {
  constexpr u64 kPortionsPerThread = 64;
  const u64 portion = divide_up(count, kPortionsPerThread * threads);
#pragma omp parallel for num_threads(threads) schedule(dynamic, portion)
  for (u64 k = 0; k < count; ++k) work(omp_get_thread_num(), k);
}

}  // namespace gcmap::cpu
