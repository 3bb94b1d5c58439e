// Writes a batch's series, trajectories, divergence times and constants to the result file.
#pragma once

#include "engine/active_batch.hpp"
#include "io/result.hpp"

namespace gcmap::run {

// Records after a system has diverged are written as NaN. This does not use the engine, which may be stepping
// meanwhile.
void write_records(const io::ResultFile& result, const engine::ActiveBatch& active, const engine::Records& records,
                   std::span<const engine::SystemEnd> ends);

// Writes the dataset `diverged_at`. This does not use the engine either.
void write_divergence(const io::ResultFile& result, const engine::ActiveBatch& active,
                      std::span<const engine::SystemEnd> ends);

// For a batch that ends early because all its systems have diverged: writes NaN to the remaining rows of the
// trajectories that were not prefilled.
void fill_later_records(const io::ResultFile& result, const engine::ActiveBatch& active);

// The constants are the recorded quenched values and the derived parameters.
bool has_constants(const engine::ActiveBatch& active);
void write_constants(const io::ResultFile& result, const engine::ActiveBatch& active);

}  // namespace gcmap::run
