// Moves a wave's whole state to and from a checkpoint, and its first values from the study's files.
#pragma once

#include "io/checkpoint.hpp"
#include "io/sources.hpp"
#include "run/wave.hpp"

namespace gcmap {

Inventory inventory_of(const Study& study, const Model& model);

// None of these communicates. `counts` are the wave's `read_counts`.
void store(Wave& wave, std::span<const u64> counts, CheckpointWriter& checkpoint);
void restore(Wave& wave, const Checkpoint& checkpoint);
void read_sources(const Wave& wave, const Sources& sources);

}  // namespace gcmap
