// An accumulator is an array of doubles in which the engines combine a value of each map over time, from the end of the
// transient on. The sum for a time average is one.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Adds an accumulator that starts at `neutral`, and becomes op(accumulator, value) in each step. `op` must leave a
// number unchanged when its other operand is `neutral`, as Op::add does with 0. The value at t enters in the step from
// t to t + 1, so it may use only what an update may use.
// No two accumulators may share a name. Those of [average] have the user's names, which never contain a space.
void add_accumulator(Model& model, std::string name, NodeId value, Op op, double neutral);

}  // namespace gcmap::model
