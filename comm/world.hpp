// The MPI ranks of a job, and their collective operations on host memory.
//
// A collective that does not finish within `timeout()` throws MachineError, so a lost rank ends the job instead of
// hanging it. Two threads may communicate at the same time if each has its own communicator (see `duplicate`).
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

// Initialises and finalises MPI, so it must outlive every World. Once it is created, only rank 0 prints log messages.
class MpiSession {
 public:
  MpiSession();
  ~MpiSession();
  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  // Selects the MPI-IO implementation for a job whose ranks will write `path`. Call it before creating the session.
  static void choose_io_for(std::string_view path);

  // Whether mpirun or srun started this process. Needs no session.
  [[nodiscard]] static bool is_launched();
  // This process's rank and the number of processes, from the launcher's environment variables. MPI sees fewer
  // processes if it does not support that launcher. Needs no session.
  struct Launch {
    int rank = 0;
    int size = 1;
  };
  [[nodiscard]] static std::optional<Launch> launch();
  [[nodiscard]] static std::string library_version();  // "Open MPI v4.1.4". Needs no session.
};

std::string host_name();

// A communicator. Copying is cheap, and the copies share the same MPI communicator.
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
  // Element-wise allreduces, in place. `sum` can also share doubles exactly: if one rank passes the bits of a double
  // and all others pass 0, every rank receives those bits.
  void sum(std::span<u64> values) const;
  void max(std::span<u64> values) const;
  [[nodiscard]] std::string broadcast(std::string bytes, int root = 0) const;
  // An allgather: every rank receives the strings of all ranks, in rank order.
  [[nodiscard]] std::vector<std::string> gather(const std::string& bytes) const;
  // Gives `outgoing[r]` to rank r; element r of the result came from rank r.
  [[nodiscard]] std::vector<std::vector<u64>> all_to_all(const std::vector<std::vector<u64>>& outgoing) const;
  // Fills the ghost cells of `padded`, which is laid out as described at Transfer and has elements of `element_bytes`.
  void exchange_halo(const Halo& halo, std::span<std::byte> padded, size_t element_bytes) const;

  // Runs `work`, which must not communicate, on every rank. If it throws on any rank, then all ranks throw the error of
  // the lowest rank that failed: an InputError as Agreed<InputError>, and any other as Agreed<MachineError>.
  void collective_try(const std::function<void()>& work) const;
  // Like `collective_try`, but only rank 0 runs `work`. All ranks must call it.
  void on_first_rank(const std::function<void()>& work) const;
  // Ends every rank at once, for an error that the others do not know of.
  [[noreturn]] void abort(int exit_code) const;

 private:
  struct Communicator;
  explicit World(std::shared_ptr<const Communicator> communicator);
  std::shared_ptr<const Communicator> communicator_;
};

}  // namespace gcmap::comm
