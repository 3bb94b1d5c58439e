// What windows and populations add to the estimated time of a step, beside the work for each map.
#pragma once

#include "gpu/kernel_shape.hpp"

namespace gcmap::gpu {

// The memory traffic of one window for each map: its running sum is written once, and read at both ends.
constexpr double kWindowBytes = 24;

// For an on-chip kernel.
struct TableCost {
  double warp_work = 0;      // in operations
  double block_seconds = 0;  // for which a block's traffic occupies its multiprocessor
  double latency = 0;
};

TableCost on_chip_table_cost(const KernelShape& shape, const KernelProfile& profile, const Model& model);

// The time of the kernels that follow the streaming passes.
double streaming_table_seconds(const KernelProfile& profile, const Model& model, const engine::Hardware& hardware,
                               const engine::Workload& load);

}  // namespace gcmap::gpu
