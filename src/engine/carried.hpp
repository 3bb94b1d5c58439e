// Chooses the values of a map that are kept across the reduction, so that they are not computed twice.
//
// The update pass computes the terms of the fields at t, such as f(x) in mean(f(x)). The update from t to t + 1 usually
// needs f(x) again, but can only run after the reduction. So the engines carry f(x) across it.
#pragma once

#include <set>
#include <vector>

#include "model/model.hpp"

namespace gcmap::engine {

// Where an engine keeps the carried values, which decides what is worth carrying.
enum class Storage {
  registers,  // Nothing else is kept of a map, so the later passes use the carried values too.
  memory,     // The arrays and halo values are also available, and each carried value adds memory traffic.
};

// Whether the node's value for each map is available across the reduction without being carried.
bool is_stored_anyway(const Model& model, NodeId id, Storage storage);

// Returns the nodes to carry, in ascending order.
std::vector<NodeId> choose_carried(const Model& model, Storage storage);

// The nodes of Scope::map that `roots` need, in ascending order.
struct MapProgram {
  std::vector<NodeId> computed;
  std::vector<NodeId> read;  // those among `available`; their operands are not needed
};
MapProgram map_program(const Graph& graph, std::vector<NodeId> roots, const std::set<NodeId>& available = {});

// The nodes that each part of a step must compute. The update pass runs `update` and then `prepare`.
struct StepRoots {
  // With Storage::registers, maps pass halo values to each other, so a part also needs those of its neighbour nodes.
  StepRoots(const Model& model, Storage storage);

  std::vector<NodeId> prepare;        // what the update pass computes before its reduction: terms and halo values
  std::vector<NodeId> update;         // the next value of each array; in registers, also that after a stop
  std::vector<NodeId> later;          // the terms of all later passes
  std::vector<NodeId> counted_later;  // the values of their histograms
};

}  // namespace gcmap::engine
