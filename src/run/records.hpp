// Writes what a wave has for each recorded step, or for each map, to the result file.
#pragma once

#include "io/result.hpp"
#include "run/active_batch.hpp"

namespace gcmap::run {

// Those after a system's `diverged_at` become NaN. It leaves the engine alone, which may be stepping.
void write_records(const io::ResultFile& result, const ActiveBatch& active, const engine::Records& records,
                   std::span<const i64> diverged_at);

// Makes NaN of the trajectories after the wave's t, for a wave that goes no further.
void blank_later_records(const io::ResultFile& result, const ActiveBatch& active);

// The quenched values and the derived parameters.
void write_constants(const io::ResultFile& result, const ActiveBatch& active);

// The engine stands one step past the last t, where its sums hold every recorded state.
void write_averages(const io::ResultFile& result, const ActiveBatch& active);

}  // namespace gcmap::run
