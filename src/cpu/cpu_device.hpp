// How the rest of gcmap creates CPU engines.
#pragma once

#include "comm/world.hpp"
#include "engine/engine.hpp"

namespace gcmap::cpu {

// The instruction sets for which the inner loops are compiled. All give the same bits.
enum class VectorWidth { baseline, avx2, avx512 };

// With `threads` = 0 it uses this rank's share of the node's cores. Split batches communicate through a duplicate of
// `world`. It uses the widest instruction set that the processor supports, up to `widest`. Collective.
std::unique_ptr<engine::Device> make_cpu_device(const comm::World& world, int threads,
                                                VectorWidth widest = VectorWidth::avx512);

}  // namespace gcmap::cpu
