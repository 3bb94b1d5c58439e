// What the plan needs to know of GPUs. This is built without CUDA too, so that `gcmap check` works anywhere.
#pragma once

#include "engine/hardware.hpp"

namespace gcmap {

// Estimates the time of the fastest kernel shape that can hold a workload.
const CostModel& gpu_cost_model();

// The card to plan for where there is none to ask.
Hardware h100();

}  // namespace gcmap
