// Estimates from a model's graph how much arithmetic one step takes, or in a flow one stage of a step.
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
  Part periodic;  // what the terms of the periodic reductions need beyond `prepare`, which leaves them out
  Counting counting_in_update, counting_later;
  double scalar_work = 0;      // done once for the whole system
  double population_work = 0;  // done once for each population, without the products with matrices
  int matrix_products = 0;
  int step_reductions = 0;  // of all passes but the start, without the periodic ones
  int periodic_reductions = 0;
  double periodic_share = 1;  // the fraction of the steps at which those are due
  double later_share = 1;     // likewise for the later passes with reductions

  // Without the histograms, whose cost depends on the device.
  [[nodiscard]] double map_work() const {
    return prepare.work + update.work + later_share * later.work + step_reductions +
           periodic_share * (periodic.work + periodic_reductions);
  }
};

// Whether a streaming kernel can defer all later passes with reductions. No field or stop may need one. Deferring also
// replays steps, which a model with several copies cannot do, and it does not reach across the stages of a flow.
// The windows and the populations' values of a step are no longer at hand in the next.
bool can_defer_all_observables(const Model& model);

// The fraction of the steps at which a record ends the streaming kernel's pass of several steps; see PassSequence.
double share_that_ends_a_pass(const Model& model);

}  // namespace gcmap::engine
