// Writes a batch's series, trajectories and constants to the result file.
#pragma once

#include "engine/active_batch.hpp"
#include "run/batch_file.hpp"

namespace gcmap::run {

// Ranges that cover all systems that need a dataset's rows from `first_row` on. One that has ended before does not, if
// the dataset has its fill values already.
std::vector<Range> systems_to_write(const io::ResultDataset& dataset, u64 first_row,
                                    std::span<const engine::SystemEnd> ends);

// Records after a system has ended are written as NaN. This does not use the engine, which may be stepping
// meanwhile.
void write_records(const BatchFile& file, const engine::ActiveBatch& active, const engine::Records& records,
                   std::span<const engine::SystemEnd> ends);

// For a batch that ends early because all its systems have ended: writes NaN to the remaining rows of the
// trajectories that were not prefilled.
void fill_later_records(const BatchFile& file, const engine::ActiveBatch& active);

// The constants are the recorded quenched values and the derived parameters.
bool has_constants(const engine::ActiveBatch& active);
void write_constants(const BatchFile& file, const engine::ActiveBatch& active);

}  // namespace gcmap::run
