// Estimates from a model's graph how much arithmetic one step takes.
#pragma once

#include "engine/carried.hpp"

namespace gcmap::engine {

// Work is counted for one map, in the units of `formula::cost_of`. `StepRoots` explains the parts.
struct StepProfile {
  struct Part {
    std::vector<NodeId> roots;
    std::vector<NodeId> computed;  // the nodes of Scope::map, in ascending order
    double work = 0;
  };

  // The histograms of one pass.
  struct Counting {
    Part values;
    double due_share = 0;  // the fraction of the steps at which any of them is due
  };

  StepProfile(const Model& model, Storage storage);

  std::vector<NodeId> carried;
  Part prepare, update, later;
  Counting counting_in_update, counting_later;
  double scalar_work = 0;   // done once for the whole system
  int step_reductions = 0;  // of all passes but the start

  // Without the histograms, whose cost depends on the device.
  [[nodiscard]] double map_work() const { return prepare.work + update.work + later.work + step_reductions; }
};

}  // namespace gcmap::engine
