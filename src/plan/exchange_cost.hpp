// Estimates what the communication between the ranks adds to a step of a split batch. It is a model: none of it has
// been measured on several GPUs.
#pragma once

#include "engine/hardware.hpp"

namespace gcmap::plan {

// Both are averages over the steps.
struct ExchangeCost {
  double exchanges = 0;  // allreduces, and exchanges of halo values
  double network_seconds = 0;
};

ExchangeCost exchange_cost(const Model& model, bool is_gpu, const engine::Workload& load);

}  // namespace gcmap::plan
