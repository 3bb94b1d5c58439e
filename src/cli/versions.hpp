// The versions of the libraries that gcmap uses.
#pragma once

#include <string>

namespace gcmap::cli {

// Returns a text such as "Open MPI v4.1.4, HDF5 1.10.8, CUDA 13.0, NCCL 2.28.9".
std::string library_versions();

}  // namespace gcmap::cli
