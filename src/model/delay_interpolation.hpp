// The value of past() at the stages of a flow's step, which lie between the steps that a field's history holds.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// How many steps beyond its delay the method reads a history.
u64 steps_beyond_delay(const study::Method& method);

// The field at `delay` steps before the present stage. `t` is the t of formulas. The delay is fixed for the system, and
// at least `shortest` in all of them. Where it is 0, the value is arbitrary.
NodeId interpolated_past(Model& model, const study::Method& method, u32 field, NodeId t, NodeId delay, u64 shortest);

}  // namespace gcmap::model
