// A parallel loop with OpenMP.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::engine {

// Calls work(k) for each k below `count`; `work` must not throw. A serial loop avoids OpenMP, because every parallel
// region costs system calls. A parallel loop uses all `threads` even if `count` is smaller, because the OpenMP runtime
// ends the threads that a region does not use, and would have to create them again.
template <class Work>
void parallel_for(int threads, u64 count, const Work& work) {
  if (threads == 1 || count <= 1) {
    for (u64 k = 0; k < count; ++k) work(k);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(guided)
  for (u64 k = 0; k < count; ++k) work(k);
}

}  // namespace gcmap::engine
