// What the plan knows of one rank's device.
#pragma once

#include <string>

#include "engine/batch.hpp"

namespace gcmap::engine {

// The values of the options --kernel and --exchange.
enum class Kernel { automatic, batched, resident, streaming };
enum class Exchange { automatic, nccl, mpi };

struct Hardware;

// Estimates how one kind of device would step a workload. It needs no such device, so a login node can plan a run.
class CostModel {
 public:
  // The time of one step of all members, not counting the exchange between ranks.
  [[nodiscard]] virtual double seconds_per_step(const Model& model, const Hardware& hardware,
                                                const Workload& load) const = 0;
  // For example, "resident kernel, 128 blocks of 16 warps, state in registers". Throws InputError if a forced kernel
  // cannot hold the workload.
  [[nodiscard]] virtual std::string describe_method(const Model& model, const Hardware& hardware,
                                                    const Workload& load) const = 0;

 protected:
  ~CostModel() = default;
};

struct Hardware {
  std::string name;
  bool is_gpu = false;
  u64 memory = 0;                     // bytes that this rank may fill
  int processors = 1;                 // threads, or multiprocessors
  double operation_rate = 0;          // double-precision operations per second, of all processors together
  double bandwidth = 0;               // of main memory, in bytes per second
  int architecture = 0;               // 90 for sm_90
  u64 shared_memory = 0;              // the most bytes that one block may have
  u64 cache = 0;                      // bytes of L2
  Kernel kernel = Kernel::automatic;  // the GPU kernel that the user has forced
  const CostModel* cost_model = nullptr;
};

}  // namespace gcmap::engine
