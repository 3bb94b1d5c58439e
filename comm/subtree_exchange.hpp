// Finishes reductions across ranks, with the same bits for any number of ranks.
//
// Each rank reduces its own subtrees (see partition.hpp). All ranks then get the roots of all subtrees, and each
// combines them up to the root of the whole tree by itself.
#pragma once

#include <span>
#include <vector>

#include "comm/world.hpp"
#include "kernels/shared/reduction.hpp"

namespace gcmap::comm {

// Gives every rank the whole table. Each entry must be +0 on all ranks but the one that owns it. The allreduce adds the
// entries' bits as integers, so nothing is rounded. The GPUs do the same through NCCL. Collective.
void merge_subtrees(const World& world, std::span<double> table);

// `own` is [subtree of this rank][reduction]. Returns the root of each reduction, on every rank. Collective.
std::vector<double> reduce_across_ranks(const World& world, const Partition& partition, std::span<const double> own,
                                        std::span<const Combine> kinds);

}  // namespace gcmap::comm
