#include "cli/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace gcmap::cli {
namespace {

std::vector<char*> as_argv(std::vector<std::string>& command) {
  std::vector<char*> pointers(command.size() + 1, nullptr);
  for (size_t k = 0; k < command.size(); ++k) pointers[k] = command[k].data();
  return pointers;
}

// This uses posix_spawn because `fork` is not safe on every system once MPI has registered memory with the network.
std::optional<pid_t> spawn(std::vector<std::string>& command, int output) {
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&streams, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, command.front().c_str(), &streams, nullptr, as_argv(command).data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  return error == 0 ? std::optional(child) : std::nullopt;
}

}  // namespace

std::optional<std::string> output_of(std::vector<std::string> command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  const std::optional<pid_t> child = spawn(command, ends[1]);
  close(ends[1]);
  std::string output;
  std::array<char, 4096> block{};
  for (ssize_t size = 0; (size = read(ends[0], block.data(), block.size())) > 0;) output.append(block.data(), size);
  close(ends[0]);
  int status = 0;
  return child && waitpid(*child, &status, 0) == *child && status == 0 ? std::optional(output) : std::nullopt;
}

void replace_process(std::vector<std::string> command) {
  execvp(command.front().c_str(), as_argv(command).data());
  throw MachineError(fmt::format("cannot start {}: {}", command.front(), std::strerror(errno)));
}

}  // namespace gcmap::cli
