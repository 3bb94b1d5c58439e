// Chooses the kernels for the QR decomposition of a workload's tangent vectors, and estimates their time and memory.
// Like the shape of a step's kernel, the choice never changes a bit of the results.
#pragma once

#include <optional>

#include "engine/hardware.hpp"
#include "kernels/shared/qr_launch.hpp"

namespace gcmap::gpu {

// The shape of kernels/qr/in_block.cuh.
struct BlockQrShape {
  qr::BlockLayout layout{};
  int threads = 0;
  int blocks_per_processor = 1;
  u64 shared_bytes = 0;
};

// Returns nothing if a system does not fit in the shared memory of one block.
std::optional<BlockQrShape> block_qr_shape(const qr::Layout& layout, const engine::Hardware& hardware);

// The sums over the tiles for the Gram matrices take at most this many bytes, unless those of one square need more.
constexpr u64 kGramScratchBytes = 64UL << 20;

// The time of one decomposition of all systems, without the exchange between ranks.
double qr_seconds(const Model& model, const engine::Hardware& hardware, const engine::Workload& load);

}  // namespace gcmap::gpu
