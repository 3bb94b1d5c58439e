// The libraries that this gcmap runs on.
#pragma once

#include <string>

namespace gcmap::cli {

// "Open MPI v4.1.4, HDF5 1.10.8, CUDA 13.0, NCCL 2.28.9"
std::string library_versions();

}  // namespace gcmap::cli
