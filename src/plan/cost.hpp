// What a batch costs on one device, estimated from the model's operations and the hardware's rates.
#pragma once

#include <string>

#include "model/model.hpp"
#include "plan/hardware.hpp"

namespace gcmap {

// One rank's share of a batch.
struct Workload {
  u64 maps = 0;  // of each member, on this rank
  u64 members = 1;
  int ranks = 0;  // over which the members are split; 0 if they are whole
};

// The engine's memory, in proportion to the members, without the records. `Hardware::memory` leaves room for those.
u64 bytes_needed(const Model& model, const Workload& load);
// The most that the records of one `advance` may take, unless a single step's take more.
constexpr u64 kRecordBytes = 64UL << 20;

// With the exchange, if the load is split.
double seconds_per_step(const Model& model, const Hardware& hardware, const Workload& load);

// "resident kernel, 128 blocks of 16 warps". Throws InputError if a forced kernel cannot hold the load.
std::string describe_method(const Model& model, const Hardware& hardware, const Workload& load);

}  // namespace gcmap
