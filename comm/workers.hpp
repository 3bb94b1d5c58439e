// The threads and ranks that work on one batch together.
#pragma once

#include <optional>

#include "comm/world.hpp"

namespace gcmap::comm {

// The functions are collective if the batch is split. For a batch of whole systems they leave their argument as it is,
// so that a caller needs no branch for the two cases.
struct Workers {
  int threads = 1;             // of this rank
  std::optional<World> world;  // for a split batch, and only then

  void sum(std::span<u64> values) const {
    if (world) world->sum(values);
  }
  void max(std::span<u64> values) const {
    if (world) world->max(values);
  }
  // Whether it is true on any rank.
  [[nodiscard]] bool any(bool holds) const {
    u64 flag = holds ? 1 : 0;
    max({&flag, 1});
    return flag != 0;
  }
  // The longest of the ranks' times. Doubles that are not negative have the same order as their bits.
  [[nodiscard]] double slowest(double seconds) const {
    u64 bits = ieee::to_bits(seconds);
    max({&bits, 1});
    return ieee::from_bits(bits);
  }
};

}  // namespace gcmap::comm
