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

// A lone process needs no daemon, network or survey of the node's devices, which are most of Open MPI's start.
// The user's own settings stand.
void start_alone_quickly() {
  constexpr std::array<std::array<const char*, 2>, 5> kSettings{{
      {"OMPI_MCA_ess_singleton_isolated", "1"},
      {"OMPI_MCA_orte_create_session_dirs", "0"},  // all lone processes would share one, and remove it from each other
      {"OMPI_MCA_pml", "ob1"},
      {"OMPI_MCA_btl", "self"},
      {"HWLOC_PLUGINS_PATH", ""},
  }};
  for (const auto& [name, value] : kSettings) setenv(name, value, /*replace=*/0);
  unsetenv("SLURM_STEP_ID");  // or under srun Open MPI looks for ranks that are not there, and fails
}

}  // namespace

MpiSession::MpiSession() {
  if (!is_launched()) start_alone_quickly();
  // Open MPI's `sm` names a node's semaphore after the file alone, so another user's job or a killed one can bar it.
  setenv("OMPI_MCA_sharedfp", "^sm", /*replace=*/0);
  int offered = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &offered);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  set_log_rank(rank);
  World::everyone();  // which is collective at its first call
}

MpiSession::~MpiSession() {
  const Watchdog watchdog("ending MPI");
  MPI_Finalize();
}

// Open MPI has two implementations of MPI-IO. Its own, OMPIO, hangs when an open fails on one rank alone, and gives
// zeros for a read that fails. ROMIO does neither, but takes what stands before a colon for the name of a file system.
// The user's own settings stand.
void MpiSession::choose_io_for(std::string_view path) {
  if (path.find(':') == std::string_view::npos) setenv("OMPI_MCA_io_ompio_priority", "1", /*replace=*/0);
}

bool MpiSession::is_launched() {
  return std::ranges::any_of(std::array{"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"}, std::getenv);
}

std::optional<MpiSession::Launch> MpiSession::launch() {
  // mpirun comes first, since it may itself run in a step that srun has started.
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
