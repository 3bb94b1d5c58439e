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

// Calls work(k) for each k below `count`, for tasks that take different times. It too uses all `threads` or none,
// because the OpenMP runtime ends the threads that a region does not use, and would have to create them again.
template <class Work>
void for_each_task(int threads, u64 count, const Work& work) {
  if (threads == 1 || count <= 1) {
    for (u64 k = 0; k < count; ++k) work(k);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(guided)
  for (u64 k = 0; k < count; ++k) work(k);
}

}  // namespace gcmap::cpu
