// Runs one command, and turns its outcome into the exit code.
#include <fmt/format.h>

#include <csignal>
#include <cstdio>

#include "base/error.hpp"
#include "cli/commands.hpp"
#include "run/signals.hpp"

namespace gcmap::cli {
namespace {

Exit dispatch(const Command& any, Job& job) {
  // With this signal ignored, exceeding the file size limit fails the write and is reported like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  if (std::holds_alternative<RunCommand>(any)) run::catch_stop_signals();
  return std::visit(
      [&](const auto& command) {
        if constexpr (requires { execute(command, job); }) {
          return execute(command, job);
        } else {
          const Exit code = job.run_on_first_rank_only() ? execute(command) : Exit::done;
          if (std::ferror(stdout) != 0) throw MachineError("cannot write the standard output");
          return code;
        }
      },
      any);
}

// An error that all ranks have thrown is printed once, and they exit normally. Any other error aborts the job, because
// the other ranks would wait for this one.
Exit report(const std::exception& error, const Job& job) {
  const Exit code = dynamic_cast<const InputError*>(&error) != nullptr ? Exit::bad_input : Exit::machine_failed;
  const bool is_known_to_all = dynamic_cast<const KnownToAll*>(&error) != nullptr;
  if (const std::optional<comm::World> ranks = job.several_ranks(); ranks && !is_known_to_all) {
    fmt::print(stderr, "gcmap: rank {}: {}\n", ranks->rank(), message_of(error));
    ranks->abort(int(code));
  }
  if (!is_known_to_all || job.is_first()) fmt::print(stderr, "gcmap: {}\n", message_of(error));
  return code;
}

}  // namespace
}  // namespace gcmap::cli

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  gcmap::cli::Job job(words);
  try {
    return int(gcmap::cli::dispatch(gcmap::cli::parse_command_line(words), job));
  } catch (const std::exception& error) {
    return int(gcmap::cli::report(error, job));
  }
}
