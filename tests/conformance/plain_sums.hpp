// The sums of windows and of a matrix's rows, in their documented orders, implemented independently of the engines.
#pragma once

#include <vector>

#include "kernels/shared/portable.hpp"

namespace gcmap::conformance {

// For each map, the mean of the terms at most `radius` away. See kernels/shared/window.hpp.
std::vector<double> plain_window_means(std::vector<double> terms, u64 radius);

// See kernels/shared/populations.hpp.
double plain_row_sum(const std::vector<double>& products);

}  // namespace gcmap::conformance
