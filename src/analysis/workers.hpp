// The threads and ranks that analyse one batch together.
#pragma once

#include <optional>

#include "comm/world.hpp"

namespace gcmap::analysis {

constexpr u64 kGroupValues = 1UL << 21;  // read from the engine at once

struct Workers {
  int threads = 1;                   // of this rank
  std::optional<comm::World> world;  // for a split batch, and only then
};

}  // namespace gcmap::analysis
