// Moves a wave's whole state to and from a checkpoint, and its first values from the study's files.
#pragma once

#include "diagnostics/prepared_study.hpp"
#include "io/checkpoint.hpp"
#include "io/input_files.hpp"

namespace gcmap::run {

io::CheckpointSchema checkpoint_schema(const diagnostics::PreparedStudy& prepared);

// None of these communicates. `counts` are the wave's `read_counts`.
void store(engine::ActiveBatch& active, std::span<const u64> counts, io::CheckpointWriter& checkpoint);
void restore(engine::ActiveBatch& active, const io::Checkpoint& checkpoint);
void read_input_files(const engine::ActiveBatch& active, const io::InputFiles& input_files);

}  // namespace gcmap::run
