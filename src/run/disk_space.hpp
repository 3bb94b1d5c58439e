// Checks before a run whether the disk can hold its checkpoints.
#pragma once

#include <filesystem>

#include "run/deadline.hpp"
#include "study/study.hpp"

namespace gcmap::run {

// Whether a run that takes `estimated_seconds` will write at least one checkpoint.
bool expects_checkpoint(const Study& study, double estimated_seconds, const Deadline& deadline);

// Warns if the disk cannot hold the three checkpoints that may exist at once, after `result_bytes` have been written
// for the result. Throws MachineError if a checkpoint `is_expected` and not even one fits.
void check_space_for_checkpoints(const std::filesystem::path& result, u64 result_bytes, u64 checkpoint_bytes,
                                 bool is_expected);

}  // namespace gcmap::run
