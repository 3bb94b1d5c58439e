// Turns a kernel's source into machine code with NVRTC, which needs no GPU, and keeps the result on disk.
#pragma once

#include <string>

#include "gpu/model_source.hpp"

namespace gcmap::gpu {

struct Compiled {
  std::string cubin;
  int registers = 0;      // of a thread, in the kernel that takes the most
  int spilled_bytes = 0;  // likewise
};

// `architecture` is 90 for sm_90. Throws MachineError.
Compiled compile(const KernelSource& source, int architecture);

// Covers everything on which the machine code depends.
u64 cache_key(const KernelSource& source, int architecture);

// From the folder GCMAP_CACHE, or else gcmap in the user's cache folder. Any number of processes may share it, and
// one that cannot write there merely compiles each time.
std::string cached_cubin(const KernelSource& source, int architecture);

}  // namespace gcmap::gpu
