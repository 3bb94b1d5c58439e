#include "cli/job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "cli/slurm.hpp"

namespace gcmap::cli {
namespace {

std::string quoted_for_shell(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").find(char(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
  return quoted + "'";
}

comm::MpiSession::Launch as_launched() {
  return comm::MpiSession::launch().value_or(slurm_task().value_or(comm::MpiSession::Launch()));
}

}  // namespace

Job::Job(const std::vector<std::string>& words) : command_line_("gcmap") {
  for (const std::string& word : words) command_line_ += " " + quoted_for_shell(word);
}

comm::World Job::world() {
  if (session_) return comm::World::everyone();
  if (!comm::MpiSession::is_launched() && slurm_task()) {
    throw Agreed<InputError>(
        "srun has started several tasks without MPI, and each would run alone\n  Use mpirun, or srun --mpi=pmix.");
  }
  session_.emplace();
  comm::World all = comm::World::everyone();
  if (const int started = as_launched().size; all.size() == 1 && started > 1) {
    throw Agreed<InputError>(fmt::format(
        "{} tasks were started, but {} does not support their launcher, and each would run alone\n"
        "  Use mpirun of that MPI, or srun --mpi=pmix. If the tasks are scripts that each run a study of their own, "
        "use srun --mpi=none.",
        started, comm::MpiSession::library_version()));
  }
  const std::string first = all.broadcast(command_line_);
  all.collective_try([&] {
    if (command_line_ == first) return;
    throw InputError(
        fmt::format("the command is `{}`, but rank 0 has `{}`\n"
                    "  The ranks of a job share one command. For several runs, use a sweep or a job array.",
                    command_line_, first));
  });
  return all;
}

void Job::collective_try(const std::function<void()>& work) {
  comm::MpiSession::is_launched() ? world().collective_try(work) : work();
}

bool Job::run_on_first_rank_only() {
  if (!comm::MpiSession::is_launched()) return true;
  const int rank = world().rank();
  session_.reset();
  return rank == 0;
}

bool Job::is_first() const { return (several_ranks() ? comm::World::everyone().rank() : as_launched().rank) == 0; }

std::optional<comm::World> Job::several_ranks() const {
  return session_ && comm::World::everyone().size() > 1 ? std::optional(comm::World::everyone()) : std::nullopt;
}

}  // namespace gcmap::cli
