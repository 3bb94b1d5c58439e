// The tables [populations] and [matrices].
#pragma once

#include <memory>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::study {

// How the maps of a system are divided into populations of consecutive maps.
struct Populations {
  u64 count = 0;
  std::vector<double> weights;  // `sizes`, or empty if the populations are as equal as N allows

  // The first map of each population in a system of this many maps, and then `maps`.
  [[nodiscard]] std::vector<u64> bounds(u64 maps) const;
};

}  // namespace gcmap::study
