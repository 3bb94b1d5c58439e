// Waits for non-blocking MPI calls with a timeout. Only files in comm/ may include this.
#pragma once

#include <mpi.h>

#include <string_view>
#include <vector>

namespace gcmap::comm {

class Requests {
 public:
  // Returns the request argument to pass to the next non-blocking MPI call.
  MPI_Request* add() { return &requests_.emplace_back(MPI_REQUEST_NULL); }
  // Waits for all requests. Throws MachineError if that takes longer than World::timeout(); `what` names the operation
  // in the message.
  void wait(std::string_view what);

 private:
  std::vector<MPI_Request> requests_;
};

}  // namespace gcmap::comm
