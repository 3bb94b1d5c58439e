// Engine::measure_localisation on the CPU.
#pragma once

#include "comm/workers.hpp"
#include "cpu/state.hpp"

namespace gcmap::cpu {

std::vector<double> measure_localisation(const Model& model, const engine::Batch& batch, const State& state, u64 t,
                                         const comm::Workers& workers);

}  // namespace gcmap::cpu
