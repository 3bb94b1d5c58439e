// This process's place in the job. MPI starts only when a command asks for the other ranks.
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

  // As it could be typed into a shell again.
  [[nodiscard]] const std::string& command_line() const { return command_line_; }
  [[nodiscard]] std::chrono::system_clock::time_point start() const { return start_; }

  // Collective at the first call, which makes sure that all ranks were given the same command.
  comm::World world();
  // World::collective_try, without starting MPI for a process that is alone.
  void collective_try(const std::function<void()>& work);
  // For a command that is one process's work: ends MPI, and tells whether this is that process.
  bool leave_to_first_rank();
  // Whether this process tells of an error that all know of.
  [[nodiscard]] bool is_first() const;
  // The ranks, if MPI is running and there are several.
  [[nodiscard]] std::optional<comm::World> several_ranks() const;

 private:
  std::string command_line_;
  std::chrono::system_clock::time_point start_ = std::chrono::system_clock::now();
  std::optional<comm::MpiSession> session_;
};

}  // namespace gcmap::cli
