// MPI's default error handler ends the job when a call fails, so the return codes are not checked here.
#include "comm/world.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "base/error.hpp"
#include "base/log.hpp"
#include "comm/requests.hpp"
#include "comm/watchdog.hpp"

namespace gcmap::comm {
namespace {

// MPI's counts are ints, so larger buffers are transferred in pieces of this size.
constexpr size_t kPieceBytes = 1UL << 30;

template <class T, class Visit>
void for_each_piece(std::span<T> values, Visit visit) {
  constexpr size_t kPiece = kPieceBytes / sizeof(T);
  for (size_t at = 0; at < values.size(); at += kPiece) visit(&values[at], int(std::min(kPiece, values.size() - at)));
}

void start_send(std::span<const std::byte> bytes, int peer, MPI_Comm comm, Requests& requests) {
  for_each_piece(bytes,
                 [&](auto* data, int count) { MPI_Isend(data, count, MPI_BYTE, peer, 0, comm, requests.add()); });
}

void start_receive(std::span<std::byte> bytes, int peer, MPI_Comm comm, Requests& requests) {
  for_each_piece(bytes,
                 [&](auto* data, int count) { MPI_Irecv(data, count, MPI_BYTE, peer, 0, comm, requests.add()); });
}

void reduce(std::span<u64> values, MPI_Op operation, MPI_Comm comm) {
  for_each_piece(values, [&](u64* data, int count) {
    Requests requests;
    MPI_Iallreduce(MPI_IN_PLACE, data, count, MPI_UINT64_T, operation, comm, requests.add());
    requests.wait("an allreduce");
  });
}

double read_timeout() {
  constexpr double kDefault = 600;
  const char* text = std::getenv("GCMAP_TIMEOUT");
  if (text == nullptr) return kDefault;
  char* end = nullptr;
  const double seconds = std::strtod(text, &end);
  if (*end == '\0' && seconds > 0) return seconds;
  warn("GCMAP_TIMEOUT is '{}', which is not a positive number of seconds; using {}", text, kDefault);
  return kDefault;
}

}  // namespace

struct World::Communicator {
  MPI_Comm comm = MPI_COMM_WORLD;
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
};

World::World(std::shared_ptr<const Communicator> communicator) : communicator_(std::move(communicator)) {}

World World::everyone() {
  static const World world = [] {
    auto all = std::make_shared<Communicator>();
    MPI_Comm_rank(all->comm, &all->rank);
    MPI_Comm_size(all->comm, &all->size);
    const Watchdog watchdog("finding the ranks of each node");
    // SLURM_LOCALID cannot replace this split, because under mpirun it is 0 on every rank.
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(all->comm, MPI_COMM_TYPE_SHARED, all->rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &all->local_rank);
    MPI_Comm_size(node, &all->local_size);
    MPI_Comm_free(&node);
    return World(all);
  }();
  return world;
}

World World::duplicate() const {
  if (size() == 1) return *this;
  const Watchdog watchdog("duplicating the MPI communicator");
  const std::shared_ptr<Communicator> copy(new Communicator(*communicator_), [](Communicator* last) {
    MPI_Comm_free(&last->comm);
    delete last;
  });
  MPI_Comm_dup(communicator_->comm, &copy->comm);
  return World(copy);
}

int World::rank() const { return communicator_->rank; }
int World::size() const { return communicator_->size; }
int World::local_rank() const { return communicator_->local_rank; }
int World::local_size() const { return communicator_->local_size; }
int World::mpi_handle() const { return MPI_Comm_c2f(communicator_->comm); }

double World::timeout() {
  static const double seconds = read_timeout();
  return seconds;
}

void World::require_threads() const {
  int offered = 0;
  MPI_Query_thread(&offered);
  if (size() == 1 || offered >= MPI_THREAD_MULTIPLE) return;
  throw MachineError(
      "this MPI library lacks MPI_THREAD_MULTIPLE, which gcmap needs on several ranks to write output while it "
      "computes\n"
      "  Use an MPI that has it, or run a sweep in parts of one rank each with --part.");
}

void World::barrier() const {
  if (size() == 1) return;
  Requests requests;
  MPI_Ibarrier(communicator_->comm, requests.add());
  requests.wait("a barrier");
}

void World::sum(std::span<u64> values) const {
  if (size() > 1) reduce(values, MPI_SUM, communicator_->comm);
}

void World::max(std::span<u64> values) const {
  if (size() > 1) reduce(values, MPI_MAX, communicator_->comm);
}

std::string World::broadcast(std::string bytes, int root) const {
  if (size() == 1) return bytes;
  Requests requests;
  u64 length = bytes.size();
  MPI_Ibcast(&length, 1, MPI_UINT64_T, root, communicator_->comm, requests.add());
  requests.wait("a broadcast");
  bytes.resize(length);
  for_each_piece(std::span(bytes), [&](char* data, int count) {
    MPI_Ibcast(data, count, MPI_BYTE, root, communicator_->comm, requests.add());
    requests.wait("a broadcast");
  });
  return bytes;
}

std::vector<std::string> World::gather(const std::string& bytes) const {
  if (size() == 1) return {bytes};
  std::vector<u64> lengths(size());
  lengths[rank()] = bytes.size();
  sum(lengths);

  std::vector<std::string> all(size());
  for (int r = 0; r < size(); ++r) all[r].reserve(lengths[r]);
  std::vector<int> counts(size());
  std::vector<int> starts(size());
  const u64 share = kPieceBytes / size();  // the most bytes that each rank contributes in one round
  for (u64 done = 0; done < std::ranges::max(lengths); done += share) {
    for (int r = 0; r < size(); ++r) counts[r] = int(std::min(share, lengths[r] - all[r].size()));
    std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    std::string round(starts.back() + counts.back(), '\0');
    Requests requests;
    MPI_Iallgatherv(bytes.data() + all[rank()].size(), counts[rank()], MPI_BYTE, round.data(), counts.data(),
                    starts.data(), MPI_BYTE, communicator_->comm, requests.add());
    requests.wait("an allgather");
    for (int r = 0; r < size(); ++r) all[r].append(round, starts[r], counts[r]);
  }
  return all;
}

std::vector<std::vector<u64>> World::all_to_all(const std::vector<std::vector<u64>>& outgoing) const {
  if (size() == 1) return outgoing;
  const MPI_Comm comm = communicator_->comm;
  std::vector<u64> counts(size());
  std::ranges::transform(outgoing, counts.begin(), std::ranges::size);
  std::vector<u64> incoming_counts(size());
  Requests requests;
  MPI_Ialltoall(counts.data(), 1, MPI_UINT64_T, incoming_counts.data(), 1, MPI_UINT64_T, comm, requests.add());
  requests.wait("an all-to-all exchange");

  std::vector<std::vector<u64>> incoming(size());
  for (int r = 0; r < size(); ++r) {
    incoming[r].resize(incoming_counts[r]);
    start_receive(std::as_writable_bytes(std::span(incoming[r])), r, comm, requests);
  }
  for (int r = 0; r < size(); ++r) start_send(std::as_bytes(std::span(outgoing[r])), r, comm, requests);
  requests.wait("an all-to-all exchange");
  return incoming;
}

void World::exchange_halo(const Halo& halo, std::span<std::byte> padded, size_t element_bytes) const {
  const auto bytes_of = [&](const Transfer& transfer) {
    return padded.subspan(transfer.offset * element_bytes, transfer.count * element_bytes);
  };
  if (size() == 1) {
    for (size_t k = 0; k < halo.sends.size(); ++k) {
      std::ranges::copy(bytes_of(halo.sends[k]), bytes_of(halo.receives[k]).begin());
    }
    return;
  }
  Requests requests;
  for (const Transfer& in : halo.receives) start_receive(bytes_of(in), in.peer, communicator_->comm, requests);
  for (const Transfer& out : halo.sends) start_send(bytes_of(out), out.peer, communicator_->comm, requests);
  requests.wait("a halo exchange");
}

void World::collective_try(const std::function<void()>& work) const {
  bool failed = true;
  bool in_input = false;
  std::string message;
  try {
    work();
    failed = false;
  } catch (const InputError& error) {
    in_input = true;
    message = error.what();
  } catch (const std::exception& error) {
    message = message_of(error);
  }

  // One allreduce finds both the lowest rank that failed, whose code is the largest, and the kind of its error, which
  // is in the lowest bit.
  u64 error_code = failed ? 2 * u64(size() - rank()) + in_input : 0;
  max({&error_code, 1});
  if (error_code == 0) return;
  const int first = size() - int(error_code / 2);
  message = broadcast(message, first);
  if (first > 0) message = fmt::format("rank {}: {}", first, message);
  if (error_code % 2 == 1) throw Agreed<InputError>(message);
  throw Agreed<MachineError>(message);
}

void World::on_first_rank(const std::function<void()>& work) const {
  collective_try([&] {
    if (rank() == 0) work();
  });
}

void World::abort(int exit_code) const {
  MPI_Abort(communicator_->comm, exit_code);
  std::_Exit(exit_code);
}

}  // namespace gcmap::comm
