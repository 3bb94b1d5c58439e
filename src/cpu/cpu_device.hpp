// The CPU engine's front door.
#pragma once

#include "comm/world.hpp"
#include "engine/engine.hpp"

namespace gcmap::cpu {

// The instruction sets for which the inner loops are compiled. All give the same bits.
enum class VectorWidth { baseline, avx2, avx512 };

// `threads` = 0 takes this rank's share of the node's cores. Split batches exchange through a duplicate of `world`.
// The vectors are the widest that the processor has, up to `widest`. Collective.
std::unique_ptr<engine::Device> make_cpu_device(const comm::World& world, int threads,
                                                VectorWidth widest = VectorWidth::avx512);

}  // namespace gcmap::cpu
