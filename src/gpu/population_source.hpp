// Prints the functions of model.cuh that kernels/population_step.cuh calls for each population.
#pragma once

#include "gpu/function_writer.hpp"

namespace gcmap::gpu {

// `new_writer` returns a writer for a function of the system's constants and scalars.
std::string population_functions(const Model& model, const PopulationLayout& layout,
                                 const std::function<FunctionWriter()>& new_writer);

}  // namespace gcmap::gpu
