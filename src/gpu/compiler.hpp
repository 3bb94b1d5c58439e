// Compiles the kernels with NVRTC, which needs no GPU, and caches the machine code on disk.
#pragma once

#include <string>

#include "gpu/model_source.hpp"

namespace gcmap::gpu {

struct Compiled {
  std::string cubin;
  int registers = 0;      // per thread; the maximum over all kernels
  int spilled_bytes = 0;  // the maximum over all kernels
  std::string ptx;
};

// `architecture` is 90 for sm_90. Throws MachineError.
Compiled compile(const KernelSource& source, int architecture);

// A hash of everything that the machine code depends on: the sources, the options and NVRTC's version.
u64 cache_key(const KernelSource& source, int architecture);

// Returns the cubin from the cache, or compiles it and adds it. The cache is the folder $GCMAP_CACHE, or else `gcmap`
// in the user's cache folder. Any number of processes may share it. One that cannot write there compiles each time.
std::string cached_cubin(const KernelSource& source, int architecture);

}  // namespace gcmap::gpu
