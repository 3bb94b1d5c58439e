// Orders the initial values that use reductions of others, such as "w - mean(w)".
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Sets Model::start_rounds and Array::start_round. Throws InputError.
void order_start(Model& model, const Study& study);

}  // namespace gcmap::model
