// The GPU's cost model, for planning a run. This is built without CUDA too, so that `gcmap check` works anywhere.
#pragma once

#include "engine/hardware.hpp"

namespace gcmap::gpu {

// Estimates the time of the fastest kernel shape that can hold a workload.
const engine::CostModel& gpu_cost_model();

// The GPU that the plan assumes on a machine that has none.
engine::Hardware h100();

}  // namespace gcmap::gpu
