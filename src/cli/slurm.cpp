#include "cli/slurm.hpp"

#include <unistd.h>

#include <cstdlib>
#include <sstream>

#include "base/log.hpp"
#include "cli/process.hpp"
#include "study/numbers.hpp"

namespace gcmap::cli {
namespace {

std::optional<double> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? study::parse_number(text) : std::nullopt;
}

}  // namespace

std::optional<std::string> slurm_job_id() {
  const char* id = std::getenv("SLURM_JOB_ID");
  return id != nullptr ? std::optional<std::string>(id) : std::nullopt;
}

std::optional<comm::MpiSession::Launch> slurm_task() {
  const auto tasks = int(number_in("SLURM_STEP_NUM_TASKS").value_or(1));
  if (tasks <= 1 || number_in("SLURM_TASK_PID") != getpid()) return std::nullopt;
  return comm::MpiSession::Launch{int(number_in("SLURM_PROCID").value_or(0)), tasks};
}

std::optional<double> slurm_end_time() {
  const std::optional<std::string> job = slurm_job_id();
  if (!job) return std::nullopt;
  if (const auto end = number_in("SLURM_JOB_END_TIME")) return end;  // set by SLURM 23.02 and later

  const std::optional<std::string> listing =
      output_of({"env", "SLURM_TIME_FORMAT=%s", "timeout", "10", "squeue", "-h", "--jobs=" + *job, "-o", "%A %e"});
  // One task of a job array has the same id as the array itself, and for that id squeue lists all the tasks.
  std::istringstream lines(listing.value_or(""));
  for (std::string id, end; lines >> id >> end;) {
    if (id == *job) return study::parse_number(end);
  }
  warn("squeue does not report when job {} ends; give --walltime to stop in time", *job);
  return std::nullopt;
}

}  // namespace gcmap::cli
