// Starting and ending MPI.
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>

#include "base/log.hpp"
#include "comm/watchdog.hpp"
#include "comm/world.hpp"

namespace gcmap::comm {
namespace {

// A process started without a launcher needs no daemon, network transport or hwloc device discovery, and those take
// most of Open MPI's start-up time. Variables that the user has set are not overwritten.
void configure_singleton_start() {
  constexpr std::array<std::array<const char*, 2>, 5> kSettings{{
      {"OMPI_MCA_ess_singleton_isolated", "1"},
      // All such processes would share one session directory, and delete it while the others still use it.
      {"OMPI_MCA_orte_create_session_dirs", "0"},
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self"},
      {"HWLOC_PLUGINS_PATH", ""},
  }};
  for (const auto& [name, value] : kSettings) setenv(name, value, /*replace=*/0);
  // Otherwise, under srun, Open MPI looks for other ranks that do not exist, and fails.
  unsetenv("SLURM_STEP_ID");
}

}  // namespace

MpiSession::MpiSession() {
  if (!is_launched()) configure_singleton_start();
  // Open MPI's shared file pointer component `sm` names its semaphore after the file name alone. A semaphore from
  // another user's job, or one left by a killed job, could then block the opening of the file.
  setenv("OMPI_MCA_sharedfp", "^sm", /*replace=*/0);
  int offered = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &offered);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  set_log_rank(rank);
  // The first call is collective, so make it here, where all ranks take part.
  World::everyone();
}

MpiSession::~MpiSession() {
  const Watchdog watchdog("ending MPI");
  MPI_Finalize();
}

// Open MPI has two implementations of MPI-IO. Its own, OMPIO, hangs when opening a file fails on only one rank, and
// returns zeros from a failed read. ROMIO has neither fault, so it is preferred, unless the path contains a colon:
// ROMIO takes the text before a colon as the type of file system. A priority set by the user is not overwritten.
void MpiSession::choose_io_for(std::string_view path) {
  if (path.find(':') == std::string_view::npos) setenv("OMPI_MCA_io_ompio_priority", "1", /*replace=*/0);
}

bool MpiSession::is_launched() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}, std::getenv);
}

std::optional<MpiSession::Launch> MpiSession::launch() {
  // The variables of mpirun are checked first, because mpirun may itself run inside a job step started by srun.
  for (const auto& [rank, size] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, std::pair{"PMI_RANK", "PMI_SIZE"}}) {
    if (std::getenv(rank) != nullptr && std::getenv(size) != nullptr) {
      return Launch{std::atoi(std::getenv(rank)), std::atoi(std::getenv(size))};
    }
  }
  return std::nullopt;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string MpiSession::library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string version = text.data();
  return version.substr(0, version.find_first_of(",\n"));
}

}  // namespace gcmap::comm
