// The last step of Engine::measure_localisation, which both engines share.
#pragma once

#include <span>
#include <vector>

namespace gcmap::engine {

// `sums` has two values for each member: the sum of the maps' squared lengths, and the sum of the squares of those.
inline std::vector<double> localisation_from(std::span<const double> sums) {
  std::vector<double> localisation(sums.size() / 2);
  for (size_t member = 0; member < localisation.size(); ++member)
    localisation[member] = sums[2 * member + 1] / (sums[2 * member] * sums[2 * member]);
  return localisation;
}

}  // namespace gcmap::engine
