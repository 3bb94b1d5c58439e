// Threads that share a range of work.
#pragma once

#include <omp.h>

#include "base/range.hpp"

namespace gcmap::cpu {

// Calls work(thread, share) on up to `threads` threads, whose shares make up 0 .. count - 1. Each thread has the same
// share every time, and so finds it in its own cache. One thread costs nothing. `work` must not throw on more.
template <class Work>
void for_each_thread(int threads, u64 count, const Work& work) {
  if (threads == 1) return work(0, Range{0, count});
#pragma omp parallel num_threads(threads)
  work(omp_get_thread_num(), even_share(count, omp_get_thread_num(), omp_get_num_threads()));
}

}  // namespace gcmap::cpu
