#include "comm/subtree_exchange.hpp"

#include <algorithm>

namespace gcmap::comm {

void merge_subtrees(const World& world, std::span<double> table) {
  std::vector<u64> bits(table.size());
  std::ranges::transform(table, bits.begin(), [](double value) { return ieee::to_bits(value); });
  world.sum(bits);
  std::ranges::transform(bits, table.begin(), [](u64 word) { return ieee::from_bits(word); });
}

std::vector<double> reduce_across_ranks(const World& world, const Partition& partition, std::span<const double> own,
                                        std::span<const Combine> kinds) {
  const u64 width = kinds.size();
  const u64 subtrees = partition.subtrees();
  std::vector<double> table(subtrees * width);
  std::ranges::copy(own, table.data() + partition.subtrees_of(world.rank()).begin * width);
  merge_subtrees(world, table);

  // Neighbours combine in pairs, level by level, until the first row holds the roots.
  for (u64 distance = 1; distance < subtrees; distance *= 2) {
    for (u64 subtree = 0; subtree + distance < subtrees; subtree += 2 * distance) {
      double* left = &table[subtree * width];
      const double* right = left + distance * width;
      for (u64 k = 0; k < width; ++k) left[k] = combine(kinds[k], left[k], right[k]);
    }
  }
  table.resize(width);
  return table;
}

}  // namespace gcmap::comm
