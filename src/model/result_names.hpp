// Sees that a study's names can stand side by side in the result file.
#pragma once

#include "model/model.hpp"

namespace gcmap::model {

// Throws InputError if two datasets would have one name.
void check_result_names(const Study& study, const Model& model);

}  // namespace gcmap::model
