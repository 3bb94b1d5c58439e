// The ranks of a job, and what they do together on the host.
//
// A collective that is not done within `timeout()` throws MachineError, so that a lost rank ends the job.
// Two threads may communicate at once, each through a World of its own.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "comm/partition.hpp"

namespace gcmap::comm {

// MPI's lifetime: one of these outlives every World. Only the first rank's log is heard from here on.
class MpiSession {
 public:
  MpiSession();
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  // For a job whose ranks will write this file together. It must come before the session.
  static void choose_io_for(std::string_view path);

  // Whether mpirun or srun started this process. Needs no session.
  [[nodiscard]] static bool is_launched();
  // This process's number and the number of all, as its launcher tells them. MPI may see fewer. Needs no session.
  struct Launch {
    int rank = 0;
    int size = 1;
  };
  [[nodiscard]] static std::optional<Launch> launch();
  [[nodiscard]] static std::string library_version();  // "Open MPI v4.1.4". Needs no session.
};

std::string host_name();

// A cheap handle: copies share one communicator.
class World {
 public:
  static World everyone();
  [[nodiscard]] World duplicate() const;  // collective

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  [[nodiscard]] int local_rank() const;  // among the ranks of this node
  [[nodiscard]] int local_size() const;
  [[nodiscard]] int mpi_handle() const;   // for MPI_Comm_f2c
  [[nodiscard]] static double timeout();  // seconds: GCMAP_TIMEOUT, or ten minutes

  // Throws MachineError unless two threads may communicate at once.
  void require_threads() const;

  void barrier() const;
  // In place. A slot of doubles, as bits with one owner and 0 on every other rank, comes through `sum` unchanged.
  void sum(std::span<u64> values) const;
  void max(std::span<u64> values) const;
  [[nodiscard]] std::string broadcast(std::string bytes, int root = 0) const;
  [[nodiscard]] std::vector<std::string> gather(const std::string& bytes) const;  // every rank's, on every rank
  // Gives `outgoing[r]` to rank r; element r of the result came from rank r.
  [[nodiscard]] std::vector<std::vector<u64>> all_to_all(const std::vector<std::vector<u64>>& outgoing) const;
  // Fills the ghosts of `padded`, whose elements have `element_bytes` each.
  void exchange_halo(const Halo& halo, std::span<std::byte> padded, size_t element_bytes) const;

  // Runs `work`, which must not communicate. If it throws on any rank, all ranks throw the lowest such rank's error,
  // as an Agreed<InputError> or else an Agreed<MachineError>.
  void collective_try(const std::function<void()>& work) const;
  // The same, for work that rank 0 does alone.
  void on_first_rank(const std::function<void()>& work) const;
  // Ends every rank at once, for an error that the others do not know of.
  [[noreturn]] void abort(int exit_code) const;

 private:
  struct Communicator;
  explicit World(std::shared_ptr<const Communicator> communicator);
  std::shared_ptr<const Communicator> communicator_;
};

}  // namespace gcmap::comm
