#include "study/populations.hpp"

#include <cmath>
#include <numeric>

namespace gcmap::study {

std::vector<u64> Populations::bounds(u64 maps) const {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<u64> first_maps{0};
  double before = 0;
  for (u64 p = 1; p < count; ++p) {
    if (!weights.empty()) before += weights[p - 1];
    first_maps.push_back(weights.empty() ? divide_up(p * maps, count) : u64(std::round(before * double(maps) / total)));
  }
  first_maps.push_back(maps);
  return first_maps;
}

}  // namespace gcmap::study
