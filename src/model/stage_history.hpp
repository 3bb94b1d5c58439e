// The value of past() in a flow, whose inner stages lie between the steps that a field's history holds.
//
// With the delay k, each stage takes the value that the field had at the same stage k steps before. This is Bellman's
// method of steps. It keeps the full order of the Runge-Kutta method, also where the field
// jumps or has a kink, as it does at t = 0 and at each delay after that. A polynomial through the whole steps would
// not.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// The delays of one call of past() over the sweep.
struct Delay {
  u64 shortest = 0;
  u64 longest = 0;
};

// The field at the present stage, `steps` steps before. That is fixed for the system, and where it is 0, the value is
// arbitrary. This lengthens the field's history, and adds a stepped field with a history for each inner stage.
NodeId delayed_field(Model& model, u32 field, NodeId steps, Delay delay);

}  // namespace gcmap::model
