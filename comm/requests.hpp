// Waiting for MPI with a deadline. Private to this folder.
#pragma once

#include <mpi.h>

#include <string_view>
#include <vector>

namespace gcmap::comm {

class Requests {
 public:
  // Where the next non-blocking call is to leave its request.
  MPI_Request* add() { return &requests_.emplace_back(MPI_REQUEST_NULL); }
  // Throws MachineError, which names `what`, unless all are done within World::timeout().
  void wait(std::string_view what);

 private:
  std::vector<MPI_Request> requests_;
};

}  // namespace gcmap::comm
