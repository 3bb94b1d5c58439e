// A loop shared among threads.
#pragma once

#include "kernels/shared/portable.hpp"

namespace gcmap::analysis {

// Calls work(k) for each k below `count`; `work` must not throw. One thread stays clear of OpenMP, whose every region
// costs system calls. Several are always all of them, since OpenMP ends those that a region leaves out.
template <class Work>
void parallel_for(int threads, u64 count, const Work& work) {
  if (threads == 1 || count <= 1) {
    for (u64 k = 0; k < count; ++k) work(k);
    return;
  }
#pragma omp parallel for num_threads(threads) schedule(guided)
  for (u64 k = 0; k < count; ++k) work(k);
}

}  // namespace gcmap::analysis
