// The driver, which runs a study and writes its result file.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "comm/world.hpp"
#include "diagnostics/prepared_study.hpp"

namespace gcmap::run {

struct RunOptions {
  std::filesystem::path output;
  bool overwrite = false;
  bool resume = false;
  bool quiet = false;
  bool always_split = false;       // split every system over all ranks, even if it fits on one
  std::optional<double> deadline;  // seconds since the epoch by which the run must have ended
  int threads = 1;                 // this rank's threads for the diagnostics on the host
  u64 host_memory = ~0UL;          // the bytes that this rank may use for those diagnostics
  u64 part = 0;
  u64 parts = 1;
  std::vector<std::pair<std::string, std::string>> provenance;  // root attributes: command, date, devices, ...
};

enum class Outcome { done, diverged, stopped };

// Collective, with the same outcome on every rank. Prints the plan, the progress and the closing summary.
Outcome run_study(diagnostics::PreparedStudy& prepared, const RunOptions& options, engine::Device& device,
                  const comm::World& world);

}  // namespace gcmap::run
