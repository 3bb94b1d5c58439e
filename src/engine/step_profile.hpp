// Estimates from a model's graph how much arithmetic one step takes.
#pragma once

#include "engine/carried.hpp"

namespace gcmap::engine {

// Work is counted for one map, in the units of `formula::cost_of`. `StepRoots` explains the three parts.
struct StepProfile {
  struct Part {
    std::vector<NodeId> roots;
    std::vector<NodeId> computed;  // the nodes of Scope::map, in ascending order
    double work = 0;
  };

  StepProfile(const Model& model, Storage storage);

  std::vector<NodeId> carried;
  Part prepare, update, later;
  double scalar_work = 0;   // done once for the whole system
  int step_reductions = 0;  // of all passes but the start

  [[nodiscard]] double map_work() const { return prepare.work + update.work + later.work + step_reductions; }
};

}  // namespace gcmap::engine
