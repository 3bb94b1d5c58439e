// What the sums in a study's fields depend on, and whether lookahead can predict them.
#pragma once

#include <optional>

#include "model/model.hpp"

namespace gcmap::model {

// Why a model cannot have lookahead.
struct Obstacle {
  std::string cause;  // completes "lookahead cannot be used with ...", and says in which formula
  std::string hint;
};

struct FieldInputs {
  explicit FieldInputs(const Model& model);

  // Whether a node that the model had at construction differs between the maps, but is constant in time.
  [[nodiscard]] bool is_quenched(NodeId id) const { return quenched[id]; }

  std::vector<u32> fields;      // the study's own fields that contain a reduction
  std::vector<u32> reductions;  // the reductions in them
  std::vector<NodeId> terms;    // of those reductions
  // The updates of the state variables on which the terms depend, now or after some steps.
  std::vector<NodeId> updates;
  std::vector<bool> quenched;  // for each node
};

// Returns nothing if all terms and updates are polynomials in the state variables and in quenched values.
std::optional<Obstacle> find_obstacle(const Model& model, const FieldInputs& inputs);

}  // namespace gcmap::model
