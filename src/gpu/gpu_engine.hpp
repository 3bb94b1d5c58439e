// The GPU engine. It owns a batch's device memory, and leaves the launching of kernels to a Launcher.
#pragma once

#include "engine/engine.hpp"
#include "gpu/launcher.hpp"

namespace gcmap::gpu {

std::unique_ptr<Engine> make_gpu_engine(const Program& program, engine::Batch batch);

}  // namespace gcmap::gpu
