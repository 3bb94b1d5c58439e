// How one system's maps lie on the ranks that share it.
//
// The maps are cut into slots of 2^k tiles, each a whole subtree of the canonical sum, and a rank holds a run of
// slots. Ranks exchange one value a slot, and each finishes the same tree: so the sum is blind to their number.
#pragma once

#include <vector>

#include "base/range.hpp"

namespace gcmap::comm {

// Values that go to or come from `peer`. `offset` counts from the first of the `halo_width` ghosts that precede a
// rank's own maps; as many follow them. Between two ranks, sends and receives are listed in matching order.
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
  // What fills the ghosts of a ring with neighbours up to `halo_width` away. A peer may be the rank itself.
  [[nodiscard]] Halo halo_of(int rank, int halo_width) const;

 private:
  u64 maps_;
  int ranks_;
  u64 tiles_per_subtree_;
};

}  // namespace gcmap::comm
