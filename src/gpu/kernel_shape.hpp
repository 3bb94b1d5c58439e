// Chooses the GPU kernel for a workload, and its shape: how the maps are distributed over threads, warps and blocks.
// The shape changes the speed, but never a bit of the results.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <string>
#include <vector>

#include "engine/hardware.hpp"
#include "gpu/kernel_profile.hpp"
#include "gpu/qr_shape.hpp"
#include "kernels/shared/populations.hpp"

namespace gcmap::gpu {

// All of this is fixed when a kernel is compiled, except that `blocks` is only fixed as far as `team_nodes` shows it.
// kernels/map_indices.cuh explains rows and groups, and kernels/team.cuh explains teams.
struct KernelShape {
  enum class BlockExchange { none, cluster, grid };

  engine::Kernel kernel = engine::Kernel::streaming;
  int lanes = 32;          // lanes per tile
  int rows = 16;           // maps per lane and tile
  int full_rows = 0;       // rows in which every lane has a map
  int groups = 1;          // a lane processes its rows in this many groups, one after the other
  int tiles = 1;           // tiles per warp
  int streamed_tiles = 0;  // how many of those are in global memory, in the resident kernel
  int shared_groups = 0;   // how many groups of the others are in shared memory and not in registers
  int warps = 1;           // warps per member in one block
  int blocks = 1;          // blocks per member, in the on-chip kernels
  BlockExchange block_exchange = BlockExchange::none;
  int blocks_per_processor = 1;  // the occupancy that __launch_bounds__ asks for
  int replay = 0;                // maps in global memory are stored once in this many update passes
  bool stores_by_warp = false;   // whether the warps of a streaming block store in different passes
  int stages = 1;                // Model::stages
  int steps_per_pass = 1;        // the most that a streaming update pass takes: 1, or Model::lookahead
  int deferred_passes = 0;       // the later passes that it runs within the next update passes (see PassSteps)
  int shared_counts = 0;         // KernelProfile::shared_counts, or 0 if all histograms are counted in global memory
  bool edges_in_shared = false;  // whether the edge rows are in shared memory; see kernels/neighbours.cuh
  QrShape qr;

  [[nodiscard]] bool defers(size_t pass) const {
    return pass > kUpdatePass && int(pass) <= kUpdatePass + deferred_passes;
  }
  // The most steps by which the stored arrays of a streaming block can be behind.
  [[nodiscard]] int oldest_store() const {
    const int deferred_steps = deferred_passes * steps_per_pass;
    return replay * steps_per_pass + (deferred_steps > 1 ? deferred_steps : 0);
  }
  // The streaming kernel keeps the uniforms of this many recent substeps, and its launches repeat with this period.
  [[nodiscard]] int phases() const {
    return int(round_up(oldest_store() + 1, std::lcm(2 * std::max(1, replay) * steps_per_pass, stages)));
  }
  // The consecutive maps that a warp has in its registers at once, and the recent steps whose edges are kept.
  [[nodiscard]] int segment() const { return lanes * (groups == 1 ? rows : 2); }
  [[nodiscard]] int edge_steps() const { return kernel == engine::Kernel::streaming ? phases() : 2; }
  [[nodiscard]] int tiles_on_chip() const { return tiles - streamed_tiles; }
  // Otherwise a warp's tiles in shared memory are a loop, so that the code stays in the instruction cache.
  [[nodiscard]] bool unrolls_tiles() const { return streamed_tiles == 0 && tiles <= 8; }
  // The nodes of the reduction tree that a block of an on-chip kernel has. A node is a run of the block's consecutive
  // tiles, whose length is a power of two.
  [[nodiscard]] int nodes() const { return tiles >> std::countr_zero(u32(tiles)); }
  // The nodes of all blocks of a member, rounded up to a power of two.
  [[nodiscard]] int team_nodes() const { return int(std::bit_ceil(u32(blocks * nodes()))); }
  [[nodiscard]] u64 node_tiles() const { return warps * tiles / nodes(); }
  // At least the tiles of a member in an on-chip kernel.
  [[nodiscard]] u64 team_tiles() const { return team_nodes() * node_tiles(); }
  // Systems of a warp or less share a block.
  [[nodiscard]] bool shares_block() const { return kernel == engine::Kernel::batched && warps == 1; }
  [[nodiscard]] int threads() const { return shares_block() ? (qr.is_fused ? qr.threads : 128) : 32 * warps; }
  [[nodiscard]] u64 all_blocks(u64 members) const {
    return shares_block() ? divide_up(members * lanes, threads()) : members * blocks;
  }
  [[nodiscard]] int members_per_block() const { return shares_block() ? threads() / lanes : 1; }
  // The lanes that form the sums of one population together. The streaming kernels have threads to spare, but a block
  // on the chip sums all populations of its member.
  [[nodiscard]] int population_lanes(u64 populations) const {
    if (kernel == engine::Kernel::streaming || populations == 0) return kRowParts;
    return int(std::bit_floor(std::clamp<u64>(32UL * warps / populations, 1, kRowParts)));
  }
  // See kernels/matrix_product.cuh.
  [[nodiscard]] bool transposes_matrices(u64 populations) const { return population_lanes(populations) < kRowParts; }
  // A block's dynamic shared memory has these two parts, and then the SharedTables. The first is rounded up, to align
  // the second.
  [[nodiscard]] u64 shared_count_bytes() const {
    return 128 * divide_up(sizeof(u32) * shared_counts * members_per_block(), 128);
  }
  [[nodiscard]] u64 shared_state_bytes(int carry_bytes) const {
    return u64(shared_groups) * (rows / groups) * threads() * carry_bytes;
  }
};

struct Estimate {
  KernelShape shape;
  double seconds_per_step = 0;  // for all members, without the exchange between ranks
};

// Every shape that can hold the workload, the fastest first. If `hardware` forces a kernel, only the shapes of that
// one.
std::vector<Estimate> possible_shapes(const KernelProfile& profile, const Model& model,
                                      const engine::Hardware& hardware, const engine::Workload& load);
// The first of those. Throws InputError if there is none.
Estimate best_shape(const Model& model, const engine::Hardware& hardware, const engine::Workload& load);

// The reductions of one launch of the streaming update pass (see kernels/pass_sums.cuh).
int reductions_of_update(const KernelShape& shape, const Model& model);

// How many nodes a block of a streaming kernel takes if it counts histograms. `nodes` is their number for all members.
u32 nodes_per_counting_block(const KernelShape& shape, const engine::Hardware& hardware, u64 nodes);

std::string describe(const KernelShape& shape);

}  // namespace gcmap::gpu
