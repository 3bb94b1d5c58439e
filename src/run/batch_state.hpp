// Moves a wave's whole state to and from a checkpoint, and its first values from the study's files.
#pragma once

#include "io/checkpoint.hpp"
#include "io/input_files.hpp"
#include "run/active_batch.hpp"

namespace gcmap::run {

io::CheckpointSchema checkpoint_schema(const Study& study, const Model& model);

// None of these communicates. `counts` are the wave's `read_counts`.
void store(ActiveBatch& active, std::span<const u64> counts, io::CheckpointWriter& checkpoint);
void restore(ActiveBatch& active, const io::Checkpoint& checkpoint);
void read_input_files(const ActiveBatch& active, const io::InputFiles& input_files);

}  // namespace gcmap::run
