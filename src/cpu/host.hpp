// The processor, cores and memory that are available to this rank on its node.
#pragma once

#include <string>

#include "cpu/cpu_device.hpp"

namespace gcmap::cpu {

std::string processor_name();
VectorWidth widest_vectors();

// The default number of threads for this rank. Each core in its affinity mask counts as 1/k if k ranks of the node may
// run on it. The total is limited by the cgroup's CPU quota and by OMP_NUM_THREADS. Collective.
int share_of_cores(const comm::World& world);

// The bytes that can still be allocated, within both the node's available memory and the limits of the cgroups.
u64 free_memory();

}  // namespace gcmap::cpu
