// Which GPU kernel serves a load, and in what shape. The shape changes the speed and never the bits.
#pragma once

#include <string>
#include <vector>

#include "engine/hardware.hpp"
#include "gpu/kernel_profile.hpp"

namespace gcmap::gpu {

// Everything here but `blocks` is fixed when a kernel is compiled. kernels/map_indices.cuh and team.cuh explain the
// terms.
struct KernelShape {
  enum class BlockExchange { none, cluster, grid };

  engine::Kernel kernel = engine::Kernel::streaming;
  int lanes = 32;         // that share a tile
  int rows = 16;          // maps of a tile in each of them
  int full_rows = 0;      // rows in which every lane has a map
  int groups = 1;         // in which a lane takes its rows
  int tiles = 1;          // of each warp
  int shared_groups = 0;  // how many of their groups are in shared memory
  int warps = 1;          // of one system in a block
  int blocks = 1;         // of one system on the chip
  BlockExchange block_exchange = BlockExchange::none;
  int blocks_per_processor = 1;  // for which the compiler must leave registers
  int replay = 0;                // streaming: steps between two stores

  // Systems of a warp or less share a block.
  [[nodiscard]] bool shares_block() const { return kernel == engine::Kernel::batched && warps == 1; }
  [[nodiscard]] int threads() const { return shares_block() ? 128 : 32 * warps; }
  [[nodiscard]] u64 all_blocks(u64 members) const {
    return shares_block() ? divide_up(members * lanes, threads()) : members * blocks;
  }
  [[nodiscard]] u64 shared_state_bytes(int carry_bytes) const {
    return u64(shared_groups) * (rows / groups) * threads() * carry_bytes;
  }
};

struct Estimate {
  KernelShape shape;
  double seconds_per_step = 0;  // for all members, without the exchange between ranks
};

// Every shape that can hold the load, of the kernel that `hardware` forces if any, the fastest first.
std::vector<Estimate> possible_shapes(const KernelProfile& profile, const Model& model,
                                      const engine::Hardware& hardware, const engine::Workload& load);
// The first of those. Throws InputError if there is none.
Estimate best_shape(const Model& model, const engine::Hardware& hardware, const engine::Workload& load);

std::string describe(const KernelShape& shape);

}  // namespace gcmap::gpu
