#include "comm/partition.hpp"

#include <bit>

#include "kernels/shared/reduction.hpp"

namespace gcmap::comm {
namespace {

// Larger subtrees mean fewer sections to exchange, and smaller ones balance the load better. This takes the largest
// size for which the busiest rank has at most 1/32 more tiles than an even distribution would give it.
u64 choose_tiles_per_subtree(u64 tiles, u64 ranks) {
  const u64 even_tiles = divide_up(tiles, ranks);
  u64 size = std::bit_ceil(tiles);
  while (std::min(tiles, divide_up(divide_up(tiles, size), ranks) * size) > even_tiles + even_tiles / 32) size /= 2;
  return size;
}

}  // namespace

Partition::Partition(u64 maps, int ranks)
    : maps_(maps), ranks_(ranks), tiles_per_subtree_(choose_tiles_per_subtree(divide_up(maps, kTile), ranks)) {}

u64 Partition::subtrees() const { return divide_up(maps_, tiles_per_subtree_ * kTile); }

Range Partition::subtrees_of(int rank) const { return even_share(subtrees(), rank, ranks_); }

Range Partition::maps_of(int rank) const {
  const Range own = subtrees_of(rank);
  const u64 size = tiles_per_subtree_ * kTile;
  return {std::min(maps_, own.begin * size), std::min(maps_, own.end * size)};
}

Halo Partition::halo_of(int rank, int halo_width) const {
  const auto owner_of = [&](u64 map) {
    int low = 0;
    for (int high = ranks_ - 1; low < high;) {
      const int middle = (low + high) / 2;
      map < maps_of(middle).end ? high = middle : low = middle + 1;
    }
    return low;
  };
  const u64 width = halo_width;
  Halo halo;
  // Lists the transfers that copy `width` maps, starting at `first_map`, to the ghost cells of `receiver` at `offset`.
  // Those maps may belong to several ranks.
  const auto fill_ghosts = [&](int receiver, u64 offset, u64 first_map) {
    for (u64 done = 0; done < width;) {
      const u64 map = (first_map + done) % maps_;
      const int sender = owner_of(map);
      const Range held = maps_of(sender);
      const u64 count = std::min(width - done, held.end - map);
      if (sender == rank) halo.sends.push_back({receiver, width + map - held.begin, count});
      if (receiver == rank) halo.receives.push_back({sender, offset + done, count});
      done += count;
    }
  };
  for (int receiver = 0; receiver < ranks_; ++receiver) {
    const Range own = maps_of(receiver);
    if (own.empty()) continue;
    fill_ghosts(receiver, 0, own.begin + maps_ - width % maps_);
    fill_ghosts(receiver, width + own.size(), own.end);
  }
  return halo;
}

}  // namespace gcmap::comm
