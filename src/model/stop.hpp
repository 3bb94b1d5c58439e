// Lets each system end at a t of its own.
//
// At the first t at which Stop::holds, an engine notes that t in the system's scalar state. The step from there changes
// only the accumulators, which so get the values of that t. From then on nothing of the system changes, and it has no
// records.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Fills in Model::stop, which until then has only its conditions. The model must have all its arrays and fields.
void complete_stop(Model& model, const Study& study);

// The last t of a system, as far as it is known before the run: that is, unless a condition on its state stops it
// earlier. It is meant for estimates, and assumes that a condition on t holds for good once it has begun to.
u64 latest_end(const Model& model, const Study& study, const study::Point& point);

}  // namespace gcmap::model
