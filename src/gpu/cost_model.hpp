// What the plan needs to know of GPUs. This is built without CUDA too, so that `gcmap check` works anywhere.
#pragma once

#include "engine/hardware.hpp"

namespace gcmap::gpu {

// Estimates the time of the fastest kernel shape that can hold a workload.
const engine::CostModel& gpu_cost_model();

// The card to plan for where there is none to ask.
engine::Hardware h100();

}  // namespace gcmap::gpu
