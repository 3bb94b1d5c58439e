// Checks that the names of a study's datasets do not collide in the result file.
#pragma once

#include "io/result_dataset.hpp"
#include "model/model.hpp"

namespace gcmap::io {

// Throws InputError if two datasets would have the same name, or one would have a `reserved` name.
void check_result_names(const Study& study, const Model& model, std::span<const ResultDataset> of_diagnostics,
                        std::span<const std::string_view> reserved);

}  // namespace gcmap::io
