// Everything that can be read from a run, in a form that lets two runs be compared.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::conformance {

// Keys are ordered by time first, so that the first difference reported is the closest to its cause.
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

// Describes the first few outputs of `expected` that are missing from `found` or differ in any bit, or returns "" if
// there are none. All NaNs count as equal.
std::string first_difference(const Outputs& expected, const Outputs& found);

}  // namespace gcmap::conformance
