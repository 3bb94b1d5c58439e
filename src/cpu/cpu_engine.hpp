// The engine that interprets a model tile by tile on this rank's cores.
#pragma once

#include "cpu/cpu_device.hpp"

namespace gcmap::cpu {

// `model` and `world` must outlive the engine.
std::unique_ptr<Engine> make_engine(const Model& model, engine::Batch batch, const comm::World& world, int threads,
                                    VectorWidth width);

}  // namespace gcmap::cpu
