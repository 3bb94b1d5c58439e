// What a batch costs on one device, estimated from the model's operations and the hardware's rates.
#pragma once

#include "engine/hardware.hpp"

namespace gcmap::plan {

// The engine's memory, in proportion to the members, without the records. `Hardware::memory` leaves room for those.
u64 bytes_needed(const Model& model, const engine::Workload& load);

// With the exchange, if the load is split.
double seconds_per_step(const Model& model, const engine::Hardware& hardware, const engine::Workload& load);

}  // namespace gcmap::plan
