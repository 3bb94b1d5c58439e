// What this rank has of the node that it runs on.
#pragma once

#include <string>

#include "cpu/cpu_device.hpp"

namespace gcmap::cpu {

std::string processor_name();
VectorWidth widest_vectors();

// The cores that this rank may run on, each divided among the node's ranks that may run on it; but no more
// than a container's quota or OMP_NUM_THREADS. Collective.
int share_of_cores(const comm::World& world);

// Bytes that the node and this process's control groups can still give.
u64 free_memory();

}  // namespace gcmap::cpu
