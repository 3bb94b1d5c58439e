// A sum in the order of the reduction tree (kernels/shared/reduction.hpp), implemented independently of the engines.
#pragma once

#include <vector>

namespace gcmap::conformance {

template <class T>
double tree_sum(std::vector<T> terms) {
  terms.resize((terms.size() + 511) / 512 * 512, T(0));
  std::vector<double> level;
  for (size_t tile = 0; tile < terms.size(); tile += 512) {
    T* y = &terms[tile];
    for (int half = 256; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) y[k] += y[k + half];
    }
    level.push_back(y[0]);
  }
  while (level.size() > 1) {
    std::vector<double> above;
    for (size_t k = 0; k < level.size(); k += 2)
      above.push_back(k + 1 < level.size() ? level[k] + level[k + 1] : level[k]);
    level = above;
  }
  return level[0] == 0 ? 0.0 : level[0];
}

}  // namespace gcmap::conformance
