// Runs a job on an engine, in chunks of different lengths, and uses every method of the Engine interface.
#pragma once

#include "comm/world.hpp"
#include "engine/engine.hpp"
#include "job.hpp"

namespace gcmap::conformance {

// Collective for a split batch.
Outputs run_engine(engine::Device& device, const Job& job, const comm::World& world);

// Adds the series and trajectories of one call to `outputs`.
void add_records(const Job& job, u64 chain_index, const engine::Records& records, Outputs& outputs);

}  // namespace gcmap::conformance
