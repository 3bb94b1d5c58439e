// Copies the state of a batch to and from a checkpoint, and reads its initial and quenched values from input files.
#pragma once

#include "diagnostics/prepared_study.hpp"
#include "io/checkpoint.hpp"
#include "io/input_files.hpp"

namespace gcmap::run {

// The names of the first two state datasets in a checkpoint. The datasets of the diagnostics and of the arrays follow.
constexpr const char* kScalarState = "memory";
constexpr const char* kCounts = "counts";

io::CheckpointSchema checkpoint_schema(const diagnostics::PreparedStudy& prepared);

// None of these functions communicates. `counts` is the result of ActiveBatch::read_counts, which is collective.
void store(engine::ActiveBatch& active, const plan::PositionList& positions, std::span<const u64> counts,
           io::CheckpointWriter& checkpoint);
void restore(engine::ActiveBatch& active, const plan::PositionList& positions, const io::Checkpoint& checkpoint);
void read_input_files(const engine::ActiveBatch& active, const io::InputFiles& input_files);

}  // namespace gcmap::run
