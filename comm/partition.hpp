// How the maps of a split system are distributed over the ranks.
//
// The maps are divided into subtrees of the reduction tree, of 2^k tiles each, and each rank owns consecutive subtrees.
// The ranks exchange nodes of that tree (see sections.hpp), and then every rank evaluates its top. The order of the
// additions, and so the rounding of a sum, therefore does not depend on the number of ranks.
#pragma once

#include <vector>

#include "base/range.hpp"

namespace gcmap::comm {

// One message of a halo exchange, to or from `peer`. `offset` is an index into the rank's padded array, which holds
// `halo_width` ghost cells, then the rank's own maps, then `halo_width` more ghost cells. For each pair of ranks, the
// sender and the receiver list their messages in the same order.
struct Transfer {
  int peer = 0;
  u64 offset = 0;
  u64 count = 0;
};

struct Halo {
  std::vector<Transfer> sends;
  std::vector<Transfer> receives;
};

class Partition {
 public:
  Partition(u64 maps, int ranks);

  [[nodiscard]] u64 maps() const { return maps_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] u64 tiles_per_subtree() const { return tiles_per_subtree_; }
  [[nodiscard]] u64 subtrees() const;
  [[nodiscard]] Range subtrees_of(int rank) const;  // rank 0 has the most; the last ranks may have none
  [[nodiscard]] Range maps_of(int rank) const;
  // The messages that fill the ghost cells of `rank`, and those that it sends, for a ring with neighbours up to
  // `halo_width` maps away. Because the ring is periodic, a peer may be the rank itself.
  [[nodiscard]] Halo halo_of(int rank, int halo_width) const;

 private:
  u64 maps_;
  int ranks_;
  u64 tiles_per_subtree_;
};

}  // namespace gcmap::comm
