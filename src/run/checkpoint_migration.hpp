// Reads the checkpoints of format 1. docs/checkpoints.md says how they differ from the present ones.
#pragma once

#include "engine/scalar_state.hpp"
#include "io/checkpoint.hpp"

namespace gcmap::run {

// The value for CheckpointSchema::migration. Throws FormatError if `contents` are those of another model.
std::optional<io::Migration> migration_from_format_1(const Model& model, const io::CheckpointSchema& schema,
                                                     const std::string& contents);

}  // namespace gcmap::run
