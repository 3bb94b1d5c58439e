// The product of a square matrix and a vector, in the order of kernels/shared/populations.hpp.
#pragma once

#include <span>

#include "kernels/shared/portable.hpp"

namespace gcmap::cpu {

// The fewest entries for which waking a thread saves more than it costs.
constexpr u64 kMatrixEntriesPerThread = 1UL << 15;

// `result` has the size of the vector. It uses at most this many threads.
void multiply(const double* matrix, const double* vector, std::span<double> result, int threads);

}  // namespace gcmap::cpu
