// What SLURM tells of the job that this process runs in.
#pragma once

#include <optional>
#include <string>

#include "comm/world.hpp"

namespace gcmap::cli {

std::optional<std::string> slurm_job_id();

// If this process is one of several tasks that srun has started.
std::optional<comm::MpiSession::Launch> slurm_task();

// When the job's time is up, in seconds since the epoch; nothing if it has no limit. It may ask the controller, so it
// is for one rank to call.
std::optional<double> slurm_end_time();

}  // namespace gcmap::cli
