#include "cpu/tile_sums.hpp"

#include <algorithm>

#include "comm/subtree_exchange.hpp"

namespace gcmap::cpu {

std::span<const double> sum_tiles(Rows rows, u64 tiles, const comm::Partition& partition, const comm::Workers& workers,
                                  std::vector<double>& buffer) {
  const u64 per_subtree = partition.tiles_per_subtree();
  for (u64 distance = 1; distance < std::min(per_subtree, tiles); distance *= 2) {
    for (u64 tile = 0; tile + distance < tiles; tile += 2 * distance)
      std::transform(rows[tile], rows[tile + 1], rows[tile + distance], rows[tile], std::plus());
  }
  if (!workers.world) return {rows[0], rows.stride};
  buffer.clear();
  for (u64 tile = 0; tile < tiles; tile += per_subtree) buffer.insert(buffer.end(), rows[tile], rows[tile + 1]);
  buffer = comm::reduce_across_ranks(*workers.world, partition, buffer, std::vector(rows.stride, Combine::sum));
  return buffer;
}

}  // namespace gcmap::cpu
