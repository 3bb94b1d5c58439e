// Checks before a run whether the disk can hold its checkpoints.
#pragma once

#include <filesystem>

#include "run/deadline.hpp"
#include "study/study.hpp"

namespace gcmap::run {

// Whether a run that takes `estimated_seconds` will write at least one checkpoint.
bool expects_checkpoint(const Study& study, double estimated_seconds, const Deadline& deadline);

// Warns if the disk is too small for all the checkpoints that there can be at once, beside `result_bytes` more of the
// result. Throws MachineError if one `is_expected` and does not fit.
void check_space_for_checkpoints(const std::filesystem::path& result, u64 result_bytes, u64 checkpoint_bytes,
                                 bool is_expected);

}  // namespace gcmap::run
