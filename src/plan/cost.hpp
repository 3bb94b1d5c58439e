// Estimates the memory and time that a batch needs on one device, from the model's operations and the hardware's rates.
#pragma once

#include "engine/hardware.hpp"

namespace gcmap::plan {

// The memory that the engine needs, which is proportional to the number of members. It excludes the buffers for
// records, because `Hardware::memory` already leaves space for those.
u64 bytes_needed(const Model& model, const engine::Workload& load);

// Includes the communication between ranks if the workload is split.
double seconds_per_step(const Model& model, const engine::Hardware& hardware, const engine::Workload& load);

}  // namespace gcmap::plan
