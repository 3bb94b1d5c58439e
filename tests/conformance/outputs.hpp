// All that a run lets us see, in a form that two runs can be compared in.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::conformance {

// Ordered by time, so that the first difference is the nearest to its cause.
struct OutputKey {
  u64 t = 0;
  u64 member = 0;
  std::string name;  // such as "series A", "trajectory x", "array x" or "scalar state"

  bool operator<(const OutputKey& other) const {
    return std::tie(t, member, name) < std::tie(other.t, other.member, other.name);
  }
};

// Arrays and trajectories hold this rank's maps only.
using Outputs = std::map<OutputKey, std::vector<double>>;

// Where `found` first lacks something of `expected` or differs from it in a bit (NaNs aside); else "".
std::string first_difference(const Outputs& expected, const Outputs& found);

}  // namespace gcmap::conformance
