// Information from SLURM about the job that this process runs in.
#pragma once

#include <optional>
#include <string>

#include "comm/world.hpp"

namespace gcmap::cli {

std::optional<std::string> slurm_job_id();

// This process's task number and the number of tasks, if it is one of several tasks started directly by srun.
std::optional<comm::MpiSession::Launch> slurm_task();

// The time at which the job reaches its time limit, in seconds since the epoch, or nothing if it has no limit or the
// limit is unknown. This may query the SLURM controller, so only one rank should call it.
std::optional<double> slurm_end_time();

}  // namespace gcmap::cli
