// This process's role in the job. MPI is initialised only when a command needs the other ranks.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "comm/world.hpp"

namespace gcmap::cli {

class Job {
 public:
  // `words` is the command line without the program's name.
  explicit Job(const std::vector<std::string>& words);

  // The command line, quoted so that it can be pasted into a shell.
  [[nodiscard]] const std::string& command_line() const { return command_line_; }
  [[nodiscard]] std::chrono::system_clock::time_point start() const { return start_; }

  // The first call initialises MPI and checks that all ranks were given the same command, so it is collective.
  comm::World world();
  // Like World::collective_try, but does not initialise MPI in a process that was started without a launcher.
  void collective_try(const std::function<void()>& work);
  // For commands that only one process should run. Finalises MPI, and returns true on the rank that should run it.
  bool run_on_first_rank_only();
  // Whether this is the process that prints an error that all ranks have thrown.
  [[nodiscard]] bool is_first() const;
  // The communicator of the job, if MPI is initialised and there is more than one rank.
  [[nodiscard]] std::optional<comm::World> several_ranks() const;

 private:
  std::string command_line_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::optional<comm::MpiSession> session_;
};

}  // namespace gcmap::cli
